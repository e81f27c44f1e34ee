#include "kerode/gram.hpp"

#include "kerode/checks.hpp"
#include "kerode/memory.hpp"

namespace kerode {

Matrix gram(const Kernel& kernel, MatrixView points, MatrixView centers, bool upper) {
  if (!kernel.is_scalar()) return block_gram(kernel, points, centers);
  kernel.check(points, centers);
  Matrix out = large_matrix(points.rows(), centers.rows());
  out.setZero();
  for (const Term& term : kernel.terms()) {
    term.scalar->add_gram(term.scale, points, centers, {}, upper, out);
  }
  return out;
}

Matrix block_gram(const Kernel& kernel, MatrixView points, MatrixView centers) {
  kernel.check(points, centers);
  const Index m = points.rows(), n = centers.rows(), d = points.cols();
  Matrix out = Matrix::Zero(m * d, n * d);
  for (const Term& term : kernel.terms()) {
    Matrix values = Matrix::Zero(m, n);
    term.scalar->add_gram(1, points, centers, {}, false, values);
    const Matrix block = term.block(d);
    for (Index row = 0; row < m * d; ++row) {
      for (Index b = 0; b < d; ++b) {
        const double factor = block(row % d, b);
        if (factor == 0) continue;
        for (Index j = 0; j < n; ++j)
          out(row, j * d + b) += factor * values(row / d, j);
      }
    }
  }
  return out;
}

Cholesky factor_gram(const Kernel& kernel, MatrixView z, VectorView shift) {
  if (!kernel.is_scalar()) return {block_gram(kernel, z, z), shift};
  kernel.check(z, z);
  require_shape("the diagonal", shift, z.rows());
  return {shift, [&](Index first, Cholesky::Panel panel) {
            for (const Term& term : kernel.terms()) {
              term.scalar->add_gram(term.scale, row_range(z, 0, panel.rows()),
                                    row_range(z, first, panel.cols()), {}, false,
                                    panel);
            }
          }};
}

double mean_diagonal(const Kernel& kernel, MatrixView z) {
  kernel.check(z, z);
  double mean = 0;
  for (const Term& term : kernel.terms())
    mean += term.scalar->diagonal(z).mean() * term.block(z.cols()).diagonal().mean();
  return mean;
}

}  // namespace kerode
