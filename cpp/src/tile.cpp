#include "kerode/tile.hpp"

namespace kerode {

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
  fill_with(tile, count, d, [=](Index j, Index k, int p) {
    const simd::Pack offset = x[k].pack[p] - centers(j, k);
    return offset * offset;
  });
}

void dot_products(const Strip* __restrict left, Sources right, Index count, Index width,
                  Strip* __restrict tile) {
  fill_with(tile, count, width,
            [=](Index j, Index k, int p) { return left[k].pack[p] * right(j, k); });
}

void multiply(Strip* tile, const Strip* other, Index count) {
  for (Index j = 0; j < count; ++j) {
    for (int p = 0; p < kPacks; ++p) tile[j].pack[p] *= other[j].pack[p];
  }
}

void transpose(const Tile& tile, Tile& out) {
  for (int a = 0; a < kPacks; ++a) {
    for (int b = 0; b < kPacks; ++b) {
      simd::Pack rows[simd::kLanes];
      for (int i = 0; i < simd::kLanes; ++i)
        rows[i] = tile[a * simd::kLanes + i].pack[b];
      simd::transpose(rows);
      for (int i = 0; i < simd::kLanes; ++i)
        out[b * simd::kLanes + i].pack[a] = rows[i];
    }
  }
}

}  // namespace kerode
