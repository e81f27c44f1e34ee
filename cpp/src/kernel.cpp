#include "kerode/kernel.hpp"

#include <algorithm>
#include <utility>

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"

namespace kerode {

Matrix Term::mix(MatrixView rows) const {
  if (matrix.size() == 0) return scale * rows;
  return scale * product(rows, matrix);
}

Matrix Term::block(Index dimension) const {
  if (matrix.size() == 0) return scale * Matrix::Identity(dimension, dimension);
  return scale * matrix;
}

Kernel::Kernel(std::vector<Term> terms) : terms_(std::move(terms)) {
  require(!terms_.empty(), "a kernel needs at least one term");
  for (const Term& term : terms_) {
    require(term.scalar != nullptr, "a term needs a scalar kernel");
    require(term.matrix.rows() == term.matrix.cols(), "a term's matrix must be square");
  }
}

bool Kernel::is_scalar() const {
  return std::all_of(terms_.begin(), terms_.end(),
                     [](const Term& term) { return term.matrix.size() == 0; });
}

void Kernel::check(MatrixView points, MatrixView centers) const {
  const Index d = points.cols();
  require(d > 0, "points need at least one coordinate");
  require_shape("centers", centers, centers.rows(), d);
  for (const Term& term : terms_) {
    if (term.matrix.size() > 0) require_shape("the kernel's matrix", term.matrix, d, d);
    require(term.scalar->accepts(d),
            "the kernel was made for points of another dimension");
  }
}

}  // namespace kerode
