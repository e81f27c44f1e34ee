#include "kerode/gram.hpp"

namespace kerode {

Matrix gram(const Kernel& kernel, MatrixView points, MatrixView centers, bool upper) {
  if (!kernel.is_scalar()) return block_gram(kernel, points, centers);
  kernel.check(points, centers);
  Matrix out = Matrix::Zero(points.rows(), centers.rows());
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

}  // namespace kerode
