#include "kerode/evidence.hpp"

#include <cmath>

#include "kerode/checks.hpp"
#include "kerode/cholesky.hpp"
#include "kerode/gram.hpp"

namespace kerode {

Evidence gp_evidence(const Kernel& kernel, MatrixView z, VectorView y, VectorView noise,
                     double count, double extra_misfit) {
  const Index n = z.rows();
  require(kernel.is_scalar(), "a Gaussian process needs a scalar kernel");
  require(n > 0, "z must not be empty");
  require_shape("y", y, n);
  require_shape("noise", noise, n);
  const Cholesky factor = factor_gram(kernel, z, noise);

  Matrix columns(n, 2);
  columns << y, Vector::Ones(n);
  const Matrix white = factor.whiten(columns);
  const double mean = white.col(0).dot(white.col(1)) / white.col(1).squaredNorm();
  const Matrix residual = white.col(0) - mean * white.col(1);
  const Vector alpha = factor.unwhiten(residual);
  const double misfit = residual.squaredNorm() + extra_misfit;

  // Twice the derivative of the value in C.
  Matrix sensitivity = factor.inverse();
  for (Index i = 0; i < n; ++i)
    sensitivity.row(i) -= (count / misfit * alpha[i]) * alpha.transpose();
  return {(count * std::log(misfit / count) + factor.log_determinant()) / 2, misfit,
          kernel.total([&](const Term& term) -> Matrix {
            return term.scale * term.scalar->dense_pullback(z, sensitivity);
          }),
          sensitivity.diagonal() / 2};
}

}  // namespace kerode
