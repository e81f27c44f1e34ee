// The dense steps of the Riccati recursions, for blocks of tens to thousands of rows.
#pragma once

#include <vector>

#include "kerode/types.hpp"

namespace kerode {

// P A = L U with partial pivoting. A singular matrix gives infinities or NaN.
class Lu {
 public:
  void factor(MatrixView matrix);  // Reuses the memory of the last factorisation.

  Matrix solve(const Matrix& b) const;             // A^-1 b
  Matrix solve_transposed(const Matrix& b) const;  // A^-T b
  Vector solve_transposed(Vector b) const;

 private:
  void factor_panel(Index first, Index count);

  Matrix lu_;
  std::vector<Index> rows_;  // Row i of P A is row rows_[i] of A.
};

// a^T b, for factors that make it symmetric: about half the work of a product.
Matrix symmetric_product(MatrixView a, MatrixView b);

}  // namespace kerode
