// A threaded Cholesky factorisation A = U^T U, and what Gaussian algebra needs of it.
//
// U is stored as panels of kTile columns, the layout that the kernel sums' micro-kernel
// reads, so nothing is repacked while factoring. That matters at the few hundred rows
// where a fit spends most of its time. The thread count does not change the result.
#pragma once

#include <functional>
#include <stdexcept>

#include "kerode/memory.hpp"

namespace kerode {

struct NotPositiveDefinite : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Cholesky {
 public:
  // Factors matrix + diag(shift), reading the upper triangle only. n^3 / 3 flops.
  Cholesky(MatrixView matrix, VectorView shift);

  // The same for a matrix that is never stored: fill(first, panel) adds its columns
  // from `first` on to a zero panel, which ends at the diagonal.
  using Panel = Eigen::Ref<Matrix>;
  Cholesky(VectorView shift, const std::function<void(Index, Panel)>& fill);

  Index size() const { return n_; }
  double log_determinant() const;

  Matrix whiten(MatrixView b) const;    // U^-T b, whose Gram matrix is b^T A^-1 b
  Matrix unwhiten(MatrixView b) const;  // U^-1 b
  Matrix solve(MatrixView b) const { return unwhiten(whiten(b)); }
  Vector inverse_diagonal() const;
  Matrix inverse() const;

 private:
  using Strip = simd::Strip;

  // Columns [p kTile, (p + 1) kTile) of U, down to the diagonal.
  const Strip* panel(Index p) const;
  Strip* panel(Index p);

  void factor_diagonal(Index i);
  // Forward substitution on block row i of `width` columns that are zero above block
  // `top`, where `target` starts.
  void substitute(Index i, Strip* target, Index top, Index width) const;
  // Panel p of U^-T, from the diagonal down.
  void whiten_identity(Index p, Strip* target) const;
  // Finds row r of x, and adds its share to the sums `known` of the rows in its block.
  void solve_row(Index r, const Strip& coupling, MatrixView b, Strip* known,
                 Matrix& x) const;

  Index n_, blocks_;
  Workspace strips_;
  Vector inverse_pivots_;
};

}  // namespace kerode
