// Kernel matrices, for the solvers that factor them.
#pragma once

#include "kerode/cholesky.hpp"
#include "kerode/kernel.hpp"

namespace kerode {

// k(points_i, centers_j), (M, N), for a scalar kernel; otherwise block_gram.
// With `upper`, entries below the diagonal are unspecified: enough for Cholesky.
Matrix gram(const Kernel& kernel, MatrixView points, MatrixView centers,
            bool upper = false);

// The thesis's K (1.103), (M d, N d): block (i, j) is the d x d value on that pair.
Matrix block_gram(const Kernel& kernel, MatrixView points, MatrixView centers);

// The factor of gram(z, z) + diag(shift). A scalar kernel writes straight into it.
Cholesky factor_gram(const Kernel& kernel, MatrixView z, VectorView shift);

// The mean of that Gram matrix's diagonal.
double mean_diagonal(const Kernel& kernel, MatrixView z);

}  // namespace kerode
