// A threaded Cholesky factorisation A = U^T U, and what Gaussian algebra needs of it.
//
// U is stored as panels of kTile columns, the layout that the kernel sums' micro-kernel
// reads, so nothing is repacked while factoring. That matters at the few hundred rows
// where a fit spends most of its time. The thread count does not change the result.
#pragma once

#include <memory>
#include <stdexcept>
#include <vector>

#include "kerode/tile.hpp"

namespace kerode {

struct NotPositiveDefinite : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Cholesky {
 public:
  // Factors matrix + diag(shift), reading the upper triangle only. n^3 / 3 flops.
  Cholesky(MatrixView matrix, VectorView shift);

  Index size() const { return n_; }
  double log_determinant() const;

  Matrix whiten(MatrixView b) const;    // U^-T b, whose Gram matrix is b^T A^-1 b
  Matrix unwhiten(MatrixView b) const;  // U^-1 b
  Matrix solve(MatrixView b) const { return unwhiten(whiten(b)); }
  Vector inverse_diagonal() const;
  Matrix inverse() const;

 private:
  // Columns [p kTile, (p + 1) kTile) of U, down to the diagonal.
  const Strip* panel(Index p) const { return strips_.get() + kTile * p * (p + 1) / 2; }
  Strip* panel(Index p) { return strips_.get() + kTile * p * (p + 1) / 2; }

  // Forward substitution on block row i of a panel that is zero above block `top`.
  void eliminate(Index i, Strip* target, Index top) const;
  void substitute(Index i, Strip* target) const;
  void factor_diagonal(Index i);
  std::vector<Strip> whitened_identity(Index p) const;

  Index n_, blocks_;
  std::unique_ptr<Strip[]> strips_;
  Vector inverse_pivots_;
};

}  // namespace kerode
