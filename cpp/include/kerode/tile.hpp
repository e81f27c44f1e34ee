// The data layout and the micro-kernels behind every pairwise loop.
//
// A Strip holds one number for each of kTile targets, in vector lanes. Sources are
// broadcast one at a time, so each target's sum has a fixed order. A Tile, one Strip
// for each of kTile sources, fits in the first-level cache.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>

#include "kerode/memory.hpp"
#include "kerode/parallel.hpp"
#include "kerode/simd.hpp"
#include "kerode/types.hpp"

namespace kerode {

using simd::kPacks;
using simd::Strip;

constexpr Index kTile = Index{kPacks} * simd::kLanes;
constexpr int kGroup = simd::kLanes == 8 ? 4 : 2;  // Strips that fit in registers.

using Tile = std::array<Strip, kTile>;

// Consecutive rows of a row-major matrix, from some column on.
struct Sources {
  const double* data;
  Index stride;

  Sources(const double* data, Index stride) : data(data), stride(stride) {}
  Sources(MatrixView matrix, Index first_row)
      : Sources(matrix.data() + first_row * matrix.cols(), matrix.cols()) {}
  double operator()(Index row, Index col) const { return data[row * stride + col]; }
};

// A matrix cut into blocks of kTile rows, each stored as one Strip for each column.
// Lanes past the last row hold zero.
class Blocks {
 public:
  Blocks(Index rows, Index cols)
      : rows_(rows), cols_(cols), strips_(chunks(rows, kTile) * cols) {}
  explicit Blocks(MatrixView matrix);

  Strip* operator[](Index block) { return strips_.data() + block * cols_; }
  const Strip* operator[](Index block) const { return strips_.data() + block * cols_; }

  void add_to(Matrix& matrix) const;

 private:
  Index rows_, cols_;
  AlignedVector<Strip> strips_;
};

// Sums over the targets, for each source of a tile. The lanes are kept apart until the
// last tile, which costs less than transposing each one.
class Mirror {
 public:
  struct Column {
    simd::Pack pack[kTile];  // One for each source.
  };

  explicit Mirror(Index width) : columns_(width) {}

  Column* data() { return columns_.data(); }

  // Lane j of out[k] gains the sum of source j in column k.
  void add_to(Strip* out);

 private:
  AlignedVector<Column> columns_;
};

inline Index block_size(Index size, Index block) {
  return std::min(kTile, size - block * kTile);
}

// Calls body(first, group) on groups of columns; `group` is a compile-time size, so
// that small dimensions are unrolled and large ones are a loop of unrolled groups.
template <int Group = kGroup, class Body>
inline void for_column_groups(Index width, const Body& body, Index first = 0) {
  for (; first + Group <= width; first += Group) {
    body(first, std::integral_constant<int, Group>{});
  }
  if constexpr (Group > 1) for_column_groups<Group - 1>(width, body, first);
}

// Calls body(packs) with the compile-time number of packs that cover `width` lanes.
template <int Packs = kPacks, class Body>
inline void with_packs(Index width, const Body& body) {
  if constexpr (Packs > 1) {
    if (width <= Index{Packs - 1} * simd::kLanes)
      return with_packs<Packs - 1>(width, body);
  }
  body(std::integral_constant<int, Packs>{});
}

// Calls body(width), with a compile-time width if it is that of a whole strip.
template <class Body>
inline void with_width(Index width, const Body& body) {
  width == kTile ? body(std::integral_constant<Index, kTile>{}) : body(width);
}

// The sum of term(k) for k < count; count must be positive.
template <class Term>
KERODE_INLINE Strip sum_over(Index count, const Term& term) {
  Strip sum = term(0);
  for (Index k = 1; k < count; ++k) sum = sum + term(k);
  return sum;
}

// out[k] += Sign sum_j tile[j] * factor(j, k, pack), for k < width and `Packs` packs
// from the one at `skip` on.
template <int Packs = kPacks, int Sign = 1, class Factor>
inline void accumulate_with(const Strip* tile, Index count, Index width, Strip* out,
                            const Factor& factor, Index skip = 0) {
  for_column_groups(width, [&](Index first, auto group) {
    simd::Pack sum[decltype(group)::value][Packs];
    for (int k = 0; k < group; ++k) {
      for (int p = 0; p < Packs; ++p) sum[k][p] = out[first + k].pack[skip + p];
    }
    for (Index j = 0; j < count; ++j) {
      for (int p = 0; p < Packs; ++p) {
        const simd::Pack value = simd::in_register(tile[j].pack[skip + p]);
        for (int k = 0; k < group; ++k)
          sum[k][p] += Sign * value * factor(j, first + k, p);
      }
    }
    for (int k = 0; k < group; ++k) {
      for (int p = 0; p < Packs; ++p) out[first + k].pack[skip + p] = sum[k][p];
    }
  });
}

// out[k] += sum_j tile[j] weights(j, k)
void accumulate(const Strip* tile, Index count, Sources weights, Index width,
                Strip* out);

// out[k] += sum_j tile[j] (x[k] - centers(j, k))
void accumulate_offsets(const Strip* tile, Index count, const Strip* x, Sources centers,
                        Index d, Strip* out);

// `accumulate`, and its reverse: mirror[k][j] += tile[j] own[k]
void exchange(const Strip* tile, Index count, Sources weights, const Strip* own,
              Index width, Strip* out, Mirror::Column* mirror);

// `accumulate_offsets`, and its reverse: mirror[k][j] += back[j] (centers(j, k) - x[k])
void exchange_offsets(const Strip* tile, const Strip* back, Index count, const Strip* x,
                      Sources centers, Index d, Strip* out, Mirror::Column* mirror);

// tile[j] = |x - centers(j)|^2
void squared_distances(const Strip* x, Sources centers, Index count, Index d,
                       Strip* tile);

// tile[j] *= left . right(j)
void multiply_by_dots(const Strip* left, Sources right, Index count, Index width,
                      Strip* tile);

// Turns the first `count` strips of a tile, rounded up to a pack, into lanes of `out`.
void transpose(const Strip* tile, Index count, Strip* out);

}  // namespace kerode
