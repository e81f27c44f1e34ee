// Kernel matrices, for the solvers that factor them.
#pragma once

#include "kerode/kernel.hpp"

namespace kerode {

// k(points_i, centers_j), (M, N), for a scalar kernel; otherwise block_gram.
// With `upper`, entries below the diagonal are unspecified: enough for Cholesky.
Matrix gram(const Kernel& kernel, MatrixView points, MatrixView centers,
            bool upper = false);

// The thesis's K (1.103), (M d, N d): block (i, j) is the d x d value on that pair.
Matrix block_gram(const Kernel& kernel, MatrixView points, MatrixView centers);

}  // namespace kerode
