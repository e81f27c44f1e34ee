// The symplectic Euler scheme (3.15) and its derivatives, in the costate b = p / gamma:
//
//   z_{l+1} = z_l + h K[z_l] b_{l+1}
//   b_l = b_{l+1} + (h / 2) grad_z (b_{l+1}^T K[z_l] b_{l+1})
//
// Below n = N d, and vectors of length n keep each point's coordinates adjacent.
#pragma once

#include "kerode/kernel.hpp"

namespace kerode {

struct ShootingDefects {
  Stack states;    // (L, N, d): z_{l+1} less the right side above
  Stack costates;  // (L, N, d): b_l less the right side above
};

// The rows of (3.12) that join the layers, in parallel over them.
// steps (L); z, b (L + 1, N, d). O(L N^2 d) time.
ShootingDefects shooting_defects(const Kernel& kernel, VectorView steps, StackView z,
                                 StackView b);

// How the ends of a time interval respond to its inputs, to first order:
//
//   dz_end = a dz_start + g db_end,     db_start = a^T db_end + q dz_start
//
// All are (n, n), and g and q are symmetric; but a layer of a scalar kernel keeps only
// the (N, N) factor of g = h k (x) I.
struct Response {
  Matrix a, g, q;
};

// One layer's blocks at (z_l, b_{l+1}), reusing the memory of `out`. O(n^2) time.
void linearise_layer(const Kernel& kernel, double step, MatrixView z, MatrixView b,
                     Response& out);

// (factor (x) I) x, with the identity sized to fit: one product with x reshaped.
Matrix kronecker_product(MatrixView factor, MatrixView x);

// out += factor (x) I
void add_kronecker(MatrixView factor, Matrix& out);

void check_grid(const Kernel& kernel, VectorView steps, StackView z, StackView b);

}  // namespace kerode
