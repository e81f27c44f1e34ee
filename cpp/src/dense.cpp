#include "kerode/dense.hpp"

#include <algorithm>

#include "kerode/checks.hpp"
#include "kerode/parallel.hpp"

namespace kerode {
namespace {

// Each thread takes bands of rows; with `upper`, from the diagonal rightwards.
template <class Left, class Right>
Matrix banded_product(const Left& a, const Right& b, bool upper = false) {
  require(a.cols() == b.rows(), "the factors' inner sizes differ");
  constexpr Index kBand = 96;
  Matrix out(a.rows(), b.cols());
  const int threads = threads_for(flops(a.rows(), a.cols(), b.cols()));
  const Index band =
      upper ? kBand : std::clamp<Index>(chunks(a.rows(), threads), 1, 8 * kBand);
  parallel_for(chunks(a.rows(), band), threads, [&](Index i) {
    const Index first = i * band, rows = std::min(band, a.rows() - first);
    const Index cols = b.cols() - (upper ? first : 0);
    out.block(first, b.cols() - cols, rows, cols).noalias() =
        a.middleRows(first, rows) * b.rightCols(cols);
  });
  if (upper) mirror_upper(out);
  return out;
}

}  // namespace

Matrix product(MatrixView a, MatrixView b) { return banded_product(a, b); }

Matrix transposed_product(MatrixView a, MatrixView b) {
  return banded_product(a.transpose(), b, same_memory(a, b));
}

Matrix product_transposed(MatrixView a, MatrixView b) {
  return banded_product(a, b.transpose(), same_memory(a, b));
}

Matrix symmetric_product(MatrixView a, MatrixView b) {
  return banded_product(a.transpose(), b, true);
}

void mirror_upper(Matrix& matrix) {
  constexpr Index kBand = 16;
  const Index n = matrix.rows();
  for (Index first = 0; first < n; first += kBand) {
    for (Index i = first + 1; i < n; ++i) {
      for (Index j = first; j < std::min(first + kBand, i); ++j)
        matrix(i, j) = matrix(j, i);
    }
  }
}

void Lu::compute(MatrixView a) { factors_.compute(a); }

Matrix Lu::solve(MatrixView b) const { return factors_.solve(b); }

Matrix Lu::solve_transposed(MatrixView b) const {
  return factors_.transpose().solve(b);
}

Vector Lu::solve_transposed(const Vector& b) const {
  return factors_.transpose().solve(b);
}

Matrix solve_linear(MatrixView a, MatrixView b) {
  require(a.rows() > 0, "the matrix must not be empty");
  require_shape("the matrix", a, b.rows(), b.rows());
  if (b.cols() == 0) return b;
  Lu lu;
  lu.compute(a);
  return lu.solve(b);
}

double determinant(MatrixView a) {
  Lu lu;
  lu.compute(a);
  return lu.determinant();
}

}  // namespace kerode
