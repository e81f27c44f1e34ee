#include "kerode/kernels/feature_map.hpp"

#include <utility>

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"

namespace kerode {

FeatureMapKernel::FeatureMapKernel(PolynomialBasis basis, MatrixView mixing)
    : basis_(std::move(basis)), mixing_(mixing) {
  require(mixing.rows() == basis_.size() && mixing.cols() > 0,
          "mixing must have one row for each basis function, and a column");
}

Matrix FeatureMapKernel::features(MatrixView z, int order) const {
  const Matrix values = basis_.evaluate(z, order);
  return product({values.data(), values.size() / basis_.size(), basis_.size()},
                 mixing_);
}

Matrix FeatureMapKernel::coefficients(MatrixView centers, MatrixView weights) const {
  return transposed_product(features(centers, 0), weights);
}

Matrix FeatureMapKernel::coefficients(const Dipoles& dipoles) const {
  const Index n = dipoles.centers.rows(), d = dipoles.centers.cols();
  Matrix loads(n * d, d);
  for (Index row = 0; row < n * d; ++row) {
    loads.row(row) = dipoles.directions.data()[row] * dipoles.moments.row(row / d);
  }
  return transposed_product(features(dipoles.centers, 1), loads);
}

Matrix FeatureMapKernel::field_jacobian(MatrixView points,
                                        MatrixView coefficients) const {
  const Index d = points.cols(), width = coefficients.cols();
  const Matrix partials = product(features(points, 1), coefficients);
  Matrix out(points.rows(), width * d);
  for (Index row = 0; row < partials.rows(); ++row) {
    for (Index a = 0; a < width; ++a) out(row / d, a * d + row % d) = partials(row, a);
  }
  return out;
}

Matrix FeatureMapKernel::loaded_gradient(MatrixView points, MatrixView loads) const {
  const Matrix partials = features(points, 1);
  Matrix out(points.rows(), points.cols());
  for (Index row = 0; row < out.size(); ++row) {
    out.data()[row] = partials.row(row).dot(loads.row(row / points.cols()));
  }
  return out;
}

Vector FeatureMapKernel::diagonal(MatrixView points) const {
  return features(points, 0).rowwise().squaredNorm();
}

void FeatureMapKernel::add_gram(double scale, MatrixView points, MatrixView centers,
                                const Coupling& coupling, bool /*upper*/,
                                Eigen::Ref<Matrix> out) const {
  Matrix gram = product_transposed(features(points, 0), features(centers, 0));
  if (!coupling.empty())
    gram.array() *= product_transposed(coupling.left, coupling.right).array();
  out += scale * gram;
}

Matrix FeatureMapKernel::sum(MatrixView points, MatrixView centers,
                             MatrixView weights) const {
  return product(features(points, 0), coefficients(centers, weights));
}

Matrix FeatureMapKernel::jacobian(MatrixView points, MatrixView centers,
                                  MatrixView weights) const {
  return field_jacobian(points, coefficients(centers, weights));
}

Matrix FeatureMapKernel::pullback(MatrixView points, MatrixView centers,
                                  const Coupling& coupling) const {
  return loaded_gradient(
      points, product_transposed(coupling.left, coefficients(centers, coupling.right)));
}

Matrix FeatureMapKernel::dense_pullback(MatrixView z, MatrixView dense) const {
  return loaded_gradient(z, product(dense, features(z, 0)));
}

Matrix FeatureMapKernel::dipole_sum(MatrixView points, const Dipoles& dipoles) const {
  return product(features(points, 0), coefficients(dipoles));
}

Matrix FeatureMapKernel::dipole_jacobian(MatrixView points,
                                         const Dipoles& dipoles) const {
  return field_jacobian(points, coefficients(dipoles));
}

Derivatives FeatureMapKernel::derivatives(MatrixView points, MatrixView centers,
                                          int order) const {
  const Index m = points.rows(), n = centers.rows(), d = points.cols();
  // Turns (M left, N right) products of partials into one row for each pair.
  const auto by_pair = [&](int point_order, Index left, int center_order, Index right) {
    const Matrix all = product_transposed(features(points, point_order),
                                          features(centers, center_order));
    Matrix out(m * n, left * right);
    for (Index row = 0; row < all.rows(); ++row) {
      for (Index col = 0; col < all.cols(); ++col) {
        out(row / left * n + col / right, row % left * right + col % right) =
            all(row, col);
      }
    }
    return out;
  };
  Derivatives out{product_transposed(features(points, 0), features(centers, 0)),
                  by_pair(1, d, 0, 1), Matrix(0, d * d), Matrix(0, d * d)};
  if (order > 1) {
    out.second = by_pair(2, d * d, 0, 1);
    out.mixed = by_pair(1, d, 1, d);
  }
  return out;
}

}  // namespace kerode
