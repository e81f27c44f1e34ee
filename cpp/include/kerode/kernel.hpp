// A matrix-valued kernel: a sum of scalar kernels times d x d matrices (1.108).
#pragma once

#include <memory>
#include <vector>

#include "kerode/kernels/scalar.hpp"

namespace kerode {

// scale k(x, x') A. An empty A is the identity of any size, which is the fast case.
struct Term {
  std::shared_ptr<const ScalarKernel> scalar;
  double scale = 1;
  Matrix matrix;  // Symmetric.

  // scale A applied to each row.
  Matrix mix(MatrixView rows) const;
  // scale A, written out.
  Matrix block(Index dimension) const;
};

class Kernel {
 public:
  explicit Kernel(std::vector<Term> terms);

  const std::vector<Term>& terms() const { return terms_; }

  // True for k(x, x') I: the thesis's dN x dN matrix is then one N x N matrix, applied
  // to each of d columns.
  bool is_scalar() const;

  // Throws unless both sets of points have one dimension, which the kernel accepts.
  void check(MatrixView points, MatrixView centers) const;

  // The sum of per_term(term) over the terms.
  template <class PerTerm>
  Matrix total(const PerTerm& per_term) const {
    Matrix sum = per_term(terms_.front());
    for (std::size_t t = 1; t < terms_.size(); ++t) sum += per_term(terms_[t]);
    return sum;
  }

 private:
  std::vector<Term> terms_;
};

}  // namespace kerode
