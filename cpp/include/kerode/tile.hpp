// The data layout and the micro-kernels behind every pairwise loop.
//
// A Strip holds one number for each of kTile targets, in vector lanes. Sources are
// broadcast one at a time, so each target's sum has a fixed order. A Tile, one Strip
// for each of kTile sources, fits in the first-level cache.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <vector>

#include "kerode/parallel.hpp"
#include "kerode/simd.hpp"
#include "kerode/types.hpp"

namespace kerode {

constexpr int kPacks = 4;  // Independent chains, to hide the latency of an FMA.
constexpr Index kTile = Index{kPacks} * simd::kLanes;
constexpr int kGroup = simd::kLanes == 8 ? 4 : 2;  // Strips that fit in registers.

struct Strip {
  simd::Pack pack[kPacks];

  double* lanes() { return reinterpret_cast<double*>(pack); }
  const double* lanes() const { return reinterpret_cast<const double*>(pack); }
};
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
  explicit Blocks(MatrixView matrix) : Blocks(matrix.rows(), matrix.cols()) {
    for (Index i = 0; i < rows_; ++i) {
      Strip* block = (*this)[i / kTile];
      for (Index k = 0; k < cols_; ++k) block[k].lanes()[i % kTile] = matrix(i, k);
    }
  }

  Strip* operator[](Index block) { return strips_.data() + block * cols_; }
  const Strip* operator[](Index block) const { return strips_.data() + block * cols_; }

  void add_to(Matrix& matrix) const {
    for (Index i = 0; i < rows_; ++i) {
      const Strip* block = (*this)[i / kTile];
      for (Index k = 0; k < cols_; ++k) matrix(i, k) += block[k].lanes()[i % kTile];
    }
  }

 private:
  Index rows_, cols_;
  std::vector<Strip> strips_;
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

// out[k] += sum_j tile[j] * factor(j, k, pack), for k < width.
template <class Factor>
inline void accumulate_with(const Strip* tile, Index count, Index width, Strip* out,
                            const Factor& factor) {
  for_column_groups(width, [&](Index first, auto group) {
    simd::Pack sum[decltype(group)::value][kPacks];
    for (int k = 0; k < group; ++k) {
      for (int p = 0; p < kPacks; ++p) sum[k][p] = out[first + k].pack[p];
    }
    for (Index j = 0; j < count; ++j) {
      for (int k = 0; k < group; ++k) {
        for (int p = 0; p < kPacks; ++p)
          sum[k][p] += tile[j].pack[p] * factor(j, first + k, p);
      }
    }
    for (int k = 0; k < group; ++k) {
      for (int p = 0; p < kPacks; ++p) out[first + k].pack[p] = sum[k][p];
    }
  });
}

// tile[j] = sum_k term(j, k, pack), for k < width; width must be positive.
template <class Term>
inline void fill_with(Strip* tile, Index count, Index width, const Term& term) {
  for_column_groups<4>(width, [&](Index first, auto group) {
    const auto pass = [&](auto adds) {
      for (Index j = 0; j < count; ++j) {
        simd::Pack sum[kPacks];
        for (int p = 0; p < kPacks; ++p) {
          sum[p] = term(j, first, p);
          if constexpr (adds) sum[p] += tile[j].pack[p];
          for (int k = 1; k < group; ++k) sum[p] += term(j, first + k, p);
        }
        for (int p = 0; p < kPacks; ++p) tile[j].pack[p] = sum[p];
      }
    };
    first == 0 ? pass(std::false_type{}) : pass(std::true_type{});
  });
}

// out[k] += sum_j tile[j] weights(j, k)
void accumulate(const Strip* tile, Index count, Sources weights, Index width,
                Strip* out);

// out[k] += sum_j tile[j] (x[k] - centers(j, k))
void accumulate_offsets(const Strip* tile, Index count, const Strip* x, Sources centers,
                        Index d, Strip* out);

// tile[j] = |x - centers(j)|^2
void squared_distances(const Strip* x, Sources centers, Index count, Index d,
                       Strip* tile);

// tile[j] = left . right(j)
void dot_products(const Strip* left, Sources right, Index count, Index width,
                  Strip* tile);

// tile[j] *= other[j]
void multiply(Strip* tile, const Strip* other, Index count);

void transpose(const Tile& tile, Tile& out);

}  // namespace kerode
