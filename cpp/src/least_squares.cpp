#include "kerode/least_squares.hpp"

#include <Eigen/QR>
#include <cmath>
#include <limits>

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"

namespace kerode {

LeastSquares least_squares(MatrixView basis, MatrixView targets, VectorView row_weights,
                           double ridge) {
  const Index n = basis.rows(), m = basis.cols(), q = targets.cols();
  require(n > 0 && m > 0 && q > 0, "basis and targets must not be empty");
  require(ridge >= 0, "ridge must not be negative");
  require_shape("targets", targets, n, q);
  require_shape("row_weights", row_weights, n);

  const Index rows = ridge > 0 ? n + m : n;
  const Vector roots = row_weights.cwiseSqrt();
  Eigen::MatrixXd a = Eigen::MatrixXd::Zero(rows, m),
                  b = Eigen::MatrixXd::Zero(rows, q);
  a.topRows(n) = roots.asDiagonal() * basis;
  b.topRows(n) = roots.asDiagonal() * targets;
  if (ridge > 0) a.bottomRows(m).diagonal().setConstant(std::sqrt(ridge));
  if (!std::isfinite(a.squaredNorm())) {
    constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
    return {Matrix::Constant(m, q, kNaN), Matrix::Constant(n, q, kNaN),
            Matrix::Constant(m, 1, kNaN), kNaN};
  }

  // a P = Q [T 0; 0 0] Z, so F = P Z^T [T^-1; 0].
  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> qr(rows, m);
  qr.setThreshold(std::numeric_limits<double>::epsilon() *
                  static_cast<double>(std::max(rows, m)));
  qr.compute(a);
  const Index rank = qr.rank();
  Eigen::MatrixXd factor = Eigen::MatrixXd::Identity(m, rank);
  if (rank > 0) {
    qr.matrixT()
        .topLeftCorner(rank, rank)
        .triangularView<Eigen::Upper>()
        .solveInPlace(factor.topRows(rank));
  }
  if (rank < m) factor = qr.matrixZ().transpose() * factor;

  LeastSquares out;
  out.factor = qr.colsPermutation() * factor;
  out.coefficients = rank > 0 ? Matrix(qr.solve(b)) : Matrix::Zero(m, q);
  out.residuals = product(basis, out.coefficients) - targets;
  out.misfit = (roots.asDiagonal() * out.residuals).squaredNorm() +
               ridge * out.coefficients.squaredNorm();
  return out;
}

PolynomialFit fit_polynomial(const PolynomialBasis& basis, MatrixView z,
                             MatrixView targets, VectorView row_weights, double ridge) {
  LeastSquares fit = least_squares(basis.evaluate(z, 0), targets, row_weights, ridge);
  const double total = row_weights.sum();
  const Matrix derivatives = basis.evaluate(z, 1);
  Matrix downhill(z.rows(), z.cols());
  Vector pull(basis.size());
  for (Index i = 0; i < z.rows(); ++i) {
    pull.noalias() = fit.coefficients.lazyProduct(fit.residuals.row(i).transpose());
    const MatrixView slopes(derivatives.row(i).data(), z.cols(), basis.size());
    downhill.row(i) = -row_weights[i] / total * slopes.lazyProduct(pull).transpose();
  }
  return {std::move(fit.coefficients), fit.misfit / (2 * total), std::move(downhill)};
}

Matrix projected_hessian(StackView blocks, MatrixView coupling) {
  const Index n = blocks.depth, d = blocks.rows;
  require_shape("blocks", blocks, n, d, d);
  require_shape("coupling", coupling, n * d, coupling.cols());
  Matrix hessian = -product_transposed(coupling, coupling);
  for (Index i = 0; i < n; ++i) hessian.block(i * d, i * d, d, d) += blocks[i];
  return hessian;
}

}  // namespace kerode
