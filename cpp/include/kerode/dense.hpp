// Dense products and solves, compiled once and threaded where it pays.
#pragma once

#include <Eigen/LU>

#include "kerode/types.hpp"

namespace kerode {

Matrix product(MatrixView a, MatrixView b);             // a b
Matrix transposed_product(MatrixView a, MatrixView b);  // a^T b
Matrix product_transposed(MatrixView a,
                          MatrixView b);  // a b^T; half the work if b is a

// a^T b, for factors that make it symmetric: about half the work of a product.
Matrix symmetric_product(MatrixView a, MatrixView b);

// Copies the upper triangle of a square matrix into the lower one.
void mirror_upper(Matrix& matrix);

// A singular matrix gives infinities or NaN. An LU on the tile engine does not pay: it
// makes a Newton system up to 1.4 times as fast, but a whole solve about 1.05 times.
class Lu {
 public:
  void compute(MatrixView a);
  Matrix solve(MatrixView b) const;             // a^-1 b
  Matrix solve_transposed(MatrixView b) const;  // a^-T b
  Vector solve_transposed(const Vector& b) const;
  double determinant() const { return factors_.determinant(); }

 private:
  Eigen::PartialPivLU<Matrix> factors_;
};

// a^-1 b by LU with partial pivoting.
Matrix solve_linear(MatrixView a, MatrixView b);

double determinant(MatrixView a);

}  // namespace kerode
