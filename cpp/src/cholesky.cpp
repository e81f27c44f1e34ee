#include "kerode/cholesky.hpp"

#include <cmath>
#include <string>

#include "kerode/checks.hpp"
#include "kerode/tile.hpp"

namespace kerode {
namespace {

using simd::kLanes;

// Fewer right-hand sides than this would leave most lanes idle.
constexpr Index kManyColumns = kTile / 2;

// out[r] -= sum_k left[k][r] right[k] over `depth` rows, in cache-sized pieces, for
// the rows r from `first` to `last` and the lanes from `first` to `width`.
void subtract_product(const Strip* left, const Strip* right, Index depth, Index first,
                      Index last, Index width, Strip* out) {
  constexpr Index kPiece = 12288 / sizeof(Strip);
  with_packs(width - first, [&](auto packs) {
    for (Index top = 0; top < depth; top += kPiece) {
      const Sources factors(left[top].lanes() + first, kTile);
      accumulate_with<packs, -1>(
          right + top, std::min(kPiece, depth - top), last - first, out + first,
          [=](Index k, Index r, int) { return factors(k, r); }, first / kLanes);
    }
  });
}

}  // namespace

Cholesky::Cholesky(MatrixView matrix, VectorView shift)
    : Cholesky(shift, [&](Index first, Panel panel) {
        require_shape("matrix", matrix, shift.size(), shift.size());
        panel = matrix.block(0, first, panel.rows(), panel.cols());
      }) {
  require_shape("matrix", matrix, n_, n_);
}

Cholesky::Cholesky(VectorView shift, const std::function<void(Index, Panel)>& fill)
    : n_(shift.size()),
      blocks_(chunks(n_, kTile)),
      strips_(kTile * blocks_ * (blocks_ + 1) / 2),
      inverse_pivots_(n_) {
  parallel_for(blocks_, threads_for(flops(n_, n_, 20)), [&](Index p) {
    const Index first = p * kTile, width = block_size(n_, p);
    std::fill_n(panel(p), first + kTile, Strip{});
    Eigen::Map<Matrix> rows(panel(p)->lanes(), first + width, kTile);
    fill(first, rows.leftCols(width));
    rows.bottomLeftCorner(width, width).diagonal() += shift.segment(first, width);
  });
  for (Index i = 0; i < blocks_; ++i) {
    factor_diagonal(i);
    const Index rest = blocks_ - i - 1;
    parallel_for(rest, threads_for(flops(rest, 2 * i + 1, kTile * kTile * kTile)),
                 [&](Index item) {
                   const Index p = blocks_ - 1 - item;
                   substitute(i, panel(p), 0, block_size(n_, p));
                 });
  }
}

const Strip* Cholesky::panel(Index p) const {
  return strips_.data() + kTile * p * (p + 1) / 2;
}

Strip* Cholesky::panel(Index p) { return strips_.data() + kTile * p * (p + 1) / 2; }

void Cholesky::factor_diagonal(Index i) {
  const Index count = block_size(n_, i);
  Strip* tile = panel(i) + i * kTile;
  for (Index first = 0; first < count; first += kLanes) {
    const Index last = std::min(first + kLanes, count);
    subtract_product(panel(i), panel(i), i * kTile + first, first, last, count, tile);
    for (Index r = first; r < last; ++r) {
      const double pivot = tile[r].lanes()[r];
      if (!(pivot > 0 && std::isfinite(pivot))) {
        throw NotPositiveDefinite("the matrix is not positive definite at row " +
                                  std::to_string(i * kTile + r));
      }
      inverse_pivots_[i * kTile + r] = 1 / std::sqrt(pivot);
      const Strip row = tile[r] = tile[r] * inverse_pivots_[i * kTile + r];
      for (Index below = r + 1; below < last; ++below)
        tile[below] = tile[below] - row * tile[r].lanes()[below];
    }
    for (Index r = first; r < last; ++r) std::fill_n(tile[r].lanes(), r, 0.0);
  }
}

void Cholesky::substitute(Index i, Strip* target, Index top, Index width) const {
  const Index count = block_size(n_, i);
  const Strip* u = panel(i) + i * kTile;
  Strip* tile = target + (i - top) * kTile;
  subtract_product(panel(i) + top * kTile, target, (i - top) * kTile, 0, count, width,
                   tile);
  with_packs(width, [&](auto packs) {
    for (Index r = 0; r < count; ++r) {
      Strip row = tile[r];
      for (Index k = 0; k < r; ++k) {
        for (int p = 0; p < packs; ++p)
          row.pack[p] -= u[k].lanes()[r] * tile[k].pack[p];
      }
      for (int p = 0; p < packs; ++p)
        tile[r].pack[p] = row.pack[p] * inverse_pivots_[i * kTile + r];
    }
  });
}

double Cholesky::log_determinant() const {
  return -2 * inverse_pivots_.array().log().sum();
}

Matrix Cholesky::whiten(MatrixView b) const {
  require_shape("the right-hand side", b, n_, b.cols());
  const Index cols = b.cols();
  Matrix x(n_, cols);
  if (cols >= kManyColumns) {
    parallel_for(chunks(cols, kTile), threads_for(flops(n_, n_, cols)), [&](Index p) {
      AlignedVector<Strip> target(n_);
      const Index width = block_size(cols, p);
      for (Index r = 0; r < n_; ++r)
        std::copy_n(b.row(r).data() + p * kTile, width, target[r].lanes());
      for (Index i = 0; i < blocks_; ++i) substitute(i, target.data(), 0, width);
      for (Index r = 0; r < n_; ++r)
        std::copy_n(target[r].lanes(), width, &x(r, p * kTile));
    });
    return x;
  }
  // Few columns: the unknowns of a block take the lanes.
  Blocks known(n_, cols);
  for (Index i = 0; i < blocks_; ++i) {
    const Index first = i * kTile;
    accumulate(panel(i), first, {x, 0}, cols, known[i]);
    for (Index r = first; r < first + block_size(n_, i); ++r)
      solve_row(r, panel(i)[r], b, known[i], x);
  }
  return x;
}

Matrix Cholesky::unwhiten(MatrixView b) const {
  require_shape("the right-hand side", b, n_, b.cols());
  Matrix x(n_, b.cols());
  Blocks known(n_, b.cols());
  Tile columns;
  for (Index i = blocks_ - 1; i >= 0; --i) {
    poll_cancel();
    const Index first = i * kTile, count = block_size(n_, i);
    transpose(panel(i) + first, kTile, columns.data());
    for (Index r = count - 1; r >= 0; --r)
      solve_row(first + r, columns[r], b, known[i], x);
    for (Index j = 0; j < i; ++j) {
      transpose(panel(i) + j * kTile, kTile, columns.data());
      accumulate(columns.data(), count, {x, first}, b.cols(), known[j]);
    }
  }
  return x;
}

void Cholesky::solve_row(Index r, const Strip& coupling, MatrixView b, Strip* known,
                         Matrix& x) const {
  for (Index c = 0; c < b.cols(); ++c) {
    const double value = (b(r, c) - known[c].lanes()[r % kTile]) * inverse_pivots_[r];
    x(r, c) = value;
    known[c] = known[c] + value * coupling;
  }
}

void Cholesky::whiten_identity(Index p, Strip* target) const {
  std::fill_n(target, n_ - p * kTile, Strip{});
  for (Index r = 0; r < block_size(n_, p); ++r) target[r].lanes()[r] = 1;
  for (Index i = p; i < blocks_; ++i) substitute(i, target, p, block_size(n_, p));
}

Vector Cholesky::inverse_diagonal() const {
  Vector out(n_);
  parallel_for(blocks_, threads_for(flops(n_, n_, n_) / 3), [&](Index p) {
    AlignedVector<Strip> rows(n_ - p * kTile);
    whiten_identity(p, rows.data());
    const Strip squares =
        sum_over(n_ - p * kTile, [&](Index r) { return rows[r] * rows[r]; });
    std::copy_n(squares.lanes(), block_size(n_, p), &out[p * kTile]);
  });
  return out;
}

// A^-1 = W^T W with W = U^-T, whose panel p starts at the diagonal.
Matrix Cholesky::inverse() const {
  const int threads = threads_for(flops(n_, n_, n_) / 3);
  Workspace strips(kTile * blocks_ * (blocks_ + 1) / 2);
  const auto w = [&](Index p) {
    return strips.data() + kTile * (blocks_ - p) * (blocks_ - p - 1) / 2;
  };
  parallel_for(blocks_, threads, [&](Index p) { whiten_identity(p, w(p)); });

  Matrix out = large_matrix(n_, n_);
  const auto store = [&](const Tile& negated, Index i, Index j) {
    with_width(block_size(n_, j), [&](auto width) {
      for (Index r = 0; r < block_size(n_, i); ++r) {
        double* __restrict target = &out(i * kTile + r, j * kTile);
        for (Index k = 0; k < width; ++k) target[k] = -negated[r].lanes()[k];
      }
    });
  };
  parallel_for(blocks_, threads, [&](Index i) {
    for (Index j = 0; j <= i; ++j) {
      Tile negated{}, mirror;
      subtract_product(w(i), w(j) + (i - j) * kTile, n_ - i * kTile, 0,
                       block_size(n_, i), block_size(n_, j), negated.data());
      store(negated, i, j);
      transpose(negated.data(), block_size(n_, i), mirror.data());
      if (j < i) store(mirror, j, i);
    }
  });
  return out;
}

}  // namespace kerode
