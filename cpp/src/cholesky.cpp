#include "kerode/cholesky.hpp"

#include <cmath>
#include <string>

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"

namespace kerode {
namespace {

// Fewer right-hand sides than this would leave most lanes idle.
constexpr Index kManyColumns = kTile / 2;

using PanelView =
    Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, kTile, Eigen::RowMajor>>;
using Segment = Eigen::Matrix<double, kTile, 1>;

// out[r] -= sum_k left[k][r] right[k] over `depth` rows, in cache-sized pieces.
void subtract_product(const Strip* left, const Strip* right, Index depth, Index count,
                      Strip* out) {
  constexpr Index kPiece = 8192 / sizeof(Strip) * 3 / 2;
  for (Index first = 0; first < depth; first += kPiece) {
    const Strip* factors = left + first;
    accumulate_with(right + first, std::min(kPiece, depth - first), count, out,
                    [=](Index k, Index r, int) { return -factors[k].lanes()[r]; });
  }
}

// row - sum_k column[k][lane] done[k] over the `lane` rows of a tile that are done.
Strip reduced_row(Strip row, const Strip* column, const Strip* done, Index lane) {
  for (Index k = 0; k < lane; ++k) {
    const double factor = column[k].lanes()[lane];
    for (int p = 0; p < kPacks; ++p) row.pack[p] -= factor * done[k].pack[p];
  }
  return row;
}

void load_strip(const double* values, Index count, Strip& strip) {
  if (count == kTile) {
    std::copy_n(values, kTile, strip.lanes());
  } else {
    strip = {};
    std::copy_n(values, count, strip.lanes());
  }
}

}  // namespace

Cholesky::Cholesky(MatrixView matrix, VectorView shift)
    : n_(matrix.rows()), blocks_(chunks(n_, kTile)), inverse_pivots_(n_) {
  require_shape("matrix", matrix, n_, n_);
  require_shape("shift", shift, n_);
  strips_.reset(new Strip[kTile * blocks_ * (blocks_ + 1) / 2]);
  for (Index i = 0; i < blocks_; ++i) {
    const Index first = i * kTile, count = block_size(n_, i);
    const auto load_and_eliminate = [&](Index p) {
      Strip* tile = panel(p) + first;
      for (Index r = 0; r < count; ++r) {
        load_strip(matrix.row(first + r).data() + p * kTile, block_size(n_, p),
                   tile[r]);
        if (p == i) tile[r].lanes()[r] += shift[first + r];
      }
      eliminate(i, panel(p), 0);
    };
    load_and_eliminate(i);
    factor_diagonal(i);
    const Index rest = blocks_ - i - 1;
    parallel_for(rest, threads_for(flops(rest, 2 * i + 1, kTile * kTile * kTile)),
                 [&](Index item) {
                   load_and_eliminate(blocks_ - 1 - item);
                   substitute(i, panel(blocks_ - 1 - item));
                 });
  }
}

void Cholesky::eliminate(Index i, Strip* target, Index top) const {
  subtract_product(panel(i) + top * kTile, target + top * kTile, (i - top) * kTile,
                   block_size(n_, i), target + i * kTile);
}

void Cholesky::substitute(Index i, Strip* target) const {
  Strip* tile = target + i * kTile;
  for (Index r = 0; r < block_size(n_, i); ++r) {
    const Strip row = reduced_row(tile[r], panel(i) + i * kTile, tile, r);
    for (int p = 0; p < kPacks; ++p)
      tile[r].pack[p] = row.pack[p] * inverse_pivots_[i * kTile + r];
  }
}

void Cholesky::factor_diagonal(Index i) {
  Strip* tile = panel(i) + i * kTile;
  for (Index r = 0; r < block_size(n_, i); ++r) {
    const Strip row = reduced_row(tile[r], tile, tile, r);
    const double pivot = row.lanes()[r];
    if (!(pivot > 0 && std::isfinite(pivot))) {
      throw NotPositiveDefinite("the matrix is not positive definite at row " +
                                std::to_string(i * kTile + r));
    }
    const double scale = inverse_pivots_[i * kTile + r] = 1 / std::sqrt(pivot);
    for (Index k = 0; k < kTile; ++k)
      tile[r].lanes()[k] = k < r ? 0 : row.lanes()[k] * scale;
  }
}

double Cholesky::log_determinant() const {
  return -2 * inverse_pivots_.array().log().sum();
}

Matrix Cholesky::whiten(MatrixView b) const {
  require_shape("the right-hand side", b, n_, b.cols());
  const Index cols = b.cols();
  if (cols >= kManyColumns) {
    Matrix out(n_, cols);
    parallel_for(chunks(cols, kTile), threads_for(flops(n_, n_, cols)), [&](Index p) {
      std::vector<Strip> target(n_);
      const Index width = block_size(cols, p);
      for (Index r = 0; r < n_; ++r)
        load_strip(b.row(r).data() + p * kTile, width, target[r]);
      for (Index i = 0; i < blocks_; ++i) {
        eliminate(i, target.data(), 0);
        substitute(i, target.data());
      }
      for (Index r = 0; r < n_; ++r)
        std::copy_n(target[r].lanes(), width, &out(r, p * kTile));
    });
    return out;
  }
  // Few columns: the unknowns of a block take the lanes.
  Matrix out = b;
  std::vector<Strip> known(cols);
  for (Index i = 0; i < blocks_; ++i) {
    const Index first = i * kTile;
    std::fill(known.begin(), known.end(), Strip{});
    accumulate(panel(i), first, {out, 0}, cols, known.data());
    for (Index r = 0; r < block_size(n_, i); ++r) {
      for (Index c = 0; c < cols; ++c) {
        const double x =
            (b(first + r, c) - known[c].lanes()[r]) * inverse_pivots_[first + r];
        out(first + r, c) = x;
        for (int p = 0; p < kPacks; ++p)
          known[c].pack[p] += x * panel(i)[first + r].pack[p];
      }
    }
  }
  return out;
}

Matrix Cholesky::unwhiten(MatrixView b) const {
  require_shape("the right-hand side", b, n_, b.cols());
  Eigen::MatrixXd x = b;
  for (Index i = blocks_ - 1; i >= 0; --i) {
    poll_cancel();
    const Index first = i * kTile, count = block_size(n_, i);
    const PanelView u(panel(i)->lanes(), first + count, kTile);
    for (Index c = 0; c < x.cols(); ++c) {
      Segment rest = Segment::Zero(), solved = Segment::Zero();
      rest.head(count) = x.col(c).segment(first, count);
      for (Index r = count - 1; r >= 0; --r) {
        const double value = solved[r] = rest[r] * inverse_pivots_[first + r];
        for (Index k = 0; k < r; ++k) rest[k] -= u(first + k, r) * value;
      }
      x.col(c).segment(first, count) = solved.head(count);
      x.col(c).head(first).noalias() -= u.topRows(first) * solved;
    }
  }
  return x;
}

std::vector<Strip> Cholesky::whitened_identity(Index p) const {
  std::vector<Strip> target(n_);
  for (Index r = 0; r < block_size(n_, p); ++r) target[p * kTile + r].lanes()[r] = 1;
  for (Index i = p; i < blocks_; ++i) {
    eliminate(i, target.data(), p);
    substitute(i, target.data());
  }
  return target;
}

Vector Cholesky::inverse_diagonal() const {
  Vector out(n_);
  parallel_for(blocks_, threads_for(flops(n_, n_, n_) / 3), [&](Index p) {
    const std::vector<Strip> columns = whitened_identity(p);
    Strip squares{};
    for (const Strip& row : columns) {
      for (int k = 0; k < kPacks; ++k) squares.pack[k] += row.pack[k] * row.pack[k];
    }
    std::copy_n(squares.lanes(), block_size(n_, p), &out[p * kTile]);
  });
  return out;
}

Matrix Cholesky::inverse() const {
  const int threads = threads_for(flops(n_, n_, n_) / 3);
  std::vector<std::vector<Strip>> columns(blocks_);
  parallel_for(blocks_, threads, [&](Index p) { columns[p] = whitened_identity(p); });
  Matrix out(n_, n_);
  parallel_for(blocks_, threads, [&](Index p) {
    const Index top = p * kTile;
    for (Index i = 0; i <= p; ++i) {
      Tile negated{};
      subtract_product(&columns[i][top], &columns[p][top], n_ - top, block_size(n_, i),
                       negated.data());
      for (Index r = 0; r < block_size(n_, i); ++r) {
        for (Index k = 0; k < block_size(n_, p); ++k)
          out(i * kTile + r, top + k) = -negated[r].lanes()[k];
      }
    }
  });
  mirror_upper(out);
  return out;
}

}  // namespace kerode
