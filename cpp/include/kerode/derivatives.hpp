// Kernel derivative tensors and the matrices built from them, for the Newton solvers.
#pragma once

#include "kerode/kernel.hpp"

namespace kerode {

// The tensors of the scalar kernel in one term, to `order` 1 or 2; see Derivatives.
Derivatives term_derivatives(const Kernel& kernel, Index term, MatrixView points,
                             MatrixView centers, int order);

// K'[z, p] of (2.183), (N d, N d): block (i, j) is A p_j (d k(z_i, z_j) / d z_j)^T.
Matrix k_prime(const Kernel& kernel, MatrixView z, MatrixView p);

// K''[z, p] of (2.184): block (i, j) is (p_i . A p_j) d^2 k(z_i, z_j) / d z_i d z_j.
Matrix k_double_prime(const Kernel& kernel, MatrixView z, MatrixView p);

}  // namespace kerode
