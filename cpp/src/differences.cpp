#include "kerode/differences.hpp"

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"

namespace kerode {
namespace {

void require_pairs(Index pairs, Index most) {
  require(0 <= pairs && pairs <= most, "there are too few particles for these pairs");
}

}  // namespace

Vector observe(VectorView values, Index pairs) {
  require_pairs(pairs, values.size() / 2);
  Vector out = values.head(values.size() - pairs);
  out.tail(pairs) -= values.tail(pairs);
  return out;
}

Vector distribute(VectorView observed, Index pairs) {
  require_pairs(pairs, observed.size());
  Vector out(observed.size() + pairs);
  out.head(observed.size()) = observed;
  out.tail(pairs) = -observed.tail(pairs);
  return out;
}

Matrix observe_gram(Matrix gram, Index pairs) {
  require_pairs(pairs, gram.rows() / 2);
  if (pairs == 0) return gram;
  const Index size = gram.rows() - pairs, n = size - pairs;
  mirror_upper(gram);
  gram.middleRows(n, pairs) -= gram.bottomRows(pairs);
  Matrix out = gram.topLeftCorner(size, size);
  out.rightCols(pairs) -= gram.topRightCorner(size, pairs);
  return out;
}

}  // namespace kerode
