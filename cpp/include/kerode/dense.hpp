// Dense products and solves, compiled once and threaded where it pays.
#pragma once

#include "kerode/types.hpp"

namespace kerode {

Matrix product(MatrixView a, MatrixView b);             // a b
Matrix transposed_product(MatrixView a, MatrixView b);  // a^T b
Matrix product_transposed(MatrixView a,
                          MatrixView b);  // a b^T; half the work if b is a

// Copies the upper triangle of a square matrix into the lower one.
void mirror_upper(Matrix& matrix);

// a^-1 b by LU with partial pivoting. A singular `a` gives infinities or NaN.
Matrix solve_linear(MatrixView a, MatrixView b);

double determinant(MatrixView a);

}  // namespace kerode
