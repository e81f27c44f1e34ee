#include "kerode/tile.hpp"

namespace kerode {

Blocks::Blocks(MatrixView matrix) : Blocks(matrix.rows(), matrix.cols()) {
  for (Index b = 0; b < chunks(rows_, kTile); ++b) {
    const Sources rows(matrix, b * kTile);
    const Index count = block_size(rows_, b);
    for (Index k = 0; k < cols_; ++k) {
      double* lanes = (*this)[b][k].lanes();
      for (Index i = 0; i < count; ++i) lanes[i] = rows(i, k);
    }
  }
}

void Blocks::add_to(Matrix& matrix) const {
  for (Index b = 0; b < chunks(rows_, kTile); ++b) {
    const Index count = block_size(rows_, b);
    for (Index k = 0; k < cols_; ++k) {
      const double* lanes = (*this)[b][k].lanes();
      for (Index i = 0; i < count; ++i) matrix(b * kTile + i, k) += lanes[i];
    }
  }
}

void accumulate(const Strip* tile, Index count, Sources weights, Index width,
                Strip* out) {
  accumulate_with(tile, count, width, out,
                  [=](Index j, Index k, int) { return weights(j, k); });
}

void accumulate_offsets(const Strip* tile, Index count, const Strip* x, Sources centers,
                        Index d, Strip* out) {
  accumulate_with(tile, count, d, out, [=](Index j, Index k, int p) {
    return x[k].pack[p] - centers(j, k);
  });
}

void squared_distances(const Strip* __restrict x, Sources centers, Index count, Index d,
                       Strip* __restrict tile) {
  for (Index j = 0; j < count; ++j) {
    tile[j] = sum_over(d, [&](Index k) {
      const Strip offset = x[k] - centers(j, k);
      return offset * offset;
    });
  }
}

void multiply_by_dots(const Strip* __restrict left, Sources right, Index count,
                      Index width, Strip* __restrict tile) {
  for (Index j = 0; j < count; ++j)
    tile[j] = tile[j] * sum_over(width, [&](Index k) { return left[k] * right(j, k); });
}

void transpose(const Strip* tile, Index count, Strip* out) {
  for (Index first = 0; first < count; first += simd::kLanes) {
    for (int p = 0; p < kPacks; ++p) {
      simd::Pack rows[simd::kLanes];
      for (int i = 0; i < simd::kLanes; ++i) rows[i] = tile[first + i].pack[p];
      simd::transpose(rows);
      for (int i = 0; i < simd::kLanes; ++i)
        out[p * simd::kLanes + i].pack[first / simd::kLanes] = rows[i];
    }
  }
}

}  // namespace kerode
