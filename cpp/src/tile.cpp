#include "kerode/tile.hpp"

namespace kerode {
namespace {

// Calls use(j, the sum of term(j, k) for k < width), for each j < count. A narrow sum
// is unrolled. Of a wide one several run at once, since each waits on its last term.
template <int Width = kGroup, class Term, class Use>
KERODE_INLINE void for_each_sum(Index count, Index width, const Term& term,
                                const Use& use) {
  if constexpr (Width == 0) {
    for_column_groups(count, [&](Index first, auto group) {
      Strip sums[decltype(group)::value];
      for (int j = 0; j < group; ++j) sums[j] = term(first + j, 0);
      for (Index k = 1; k < width; ++k) {
        for (int j = 0; j < group; ++j) sums[j] = sums[j] + term(first + j, k);
      }
      for (int j = 0; j < group; ++j) use(first + j, sums[j]);
    });
  } else if (width == Width) {
    for (Index j = 0; j < count; ++j)
      use(j, sum_over(Width, [&](Index k) { return term(j, k); }));
  } else {
    for_each_sum<Width - 1>(count, width, term, use);
  }
}

// For k < width, out[k] += sum_j tile[j] forward(own[k], j, k), and
// mirror[k][j] += back[j] backward(own[k], j, k). One loop hides the latter's latency.
template <class Forward, class Backward>
KERODE_INLINE void exchange_with(const Strip* tile, const Strip* back, Index count,
                                 const Strip* own, Index width, Strip* out,
                                 Mirror::Column* mirror, const Forward& forward,
                                 const Backward& backward) {
  for_column_groups<kGroup / 2>(width, [&](Index first, auto group) {
    Strip sums[decltype(group)::value], held[decltype(group)::value];
    for (int k = 0; k < group; ++k) {
      sums[k] = out[first + k];
      held[k] = own[first + k];
    }
    for (Index j = 0; j < count; ++j) {
      const Strip there = tile[j], here = back[j];
      for (int k = 0; k < group; ++k) {
        sums[k] = sums[k] + there * forward(held[k], j, first + k);
        const Strip by = backward(held[k], j, first + k);
        simd::Pack sum = mirror[first + k].pack[j];
        for (int p = 0; p < kPacks; ++p) sum += here.pack[p] * by.pack[p];
        mirror[first + k].pack[j] = sum;
      }
    }
    for (int k = 0; k < group; ++k) out[first + k] = sums[k];
  });
}

}  // namespace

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

void Mirror::add_to(Strip* out) {
  for (Column& column : columns_) {
    for (Index p = 0; p < kPacks; ++p) {
      simd::Pack* rows = column.pack + p * simd::kLanes;
      simd::transpose(rows);
      for (int i = 0; i < simd::kLanes; ++i) out->pack[p] += rows[i];
    }
    ++out;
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

void exchange(const Strip* tile, Index count, Sources weights, const Strip* own,
              Index width, Strip* out, Mirror::Column* mirror) {
  exchange_with(
      tile, tile, count, own, width, out, mirror,
      [=](const Strip&, Index j, Index k) { return weights(j, k); },
      [](const Strip& weight, Index, Index) { return weight; });
}

void exchange_offsets(const Strip* tile, const Strip* back, Index count, const Strip* x,
                      Sources centers, Index d, Strip* out, Mirror::Column* mirror) {
  const auto offset = [=](const Strip& at, Index j, Index k) {
    return at - centers(j, k);
  };
  exchange_with(
      tile, back, count, x, d, out, mirror, offset,
      [=](const Strip& at, Index j, Index k) { return -1.0 * offset(at, j, k); });
}

void squared_distances(const Strip* __restrict x, Sources centers, Index count, Index d,
                       Strip* __restrict tile) {
  const auto square = [=](Index j, Index k) {
    const Strip offset = x[k] - centers(j, k);
    return offset * offset;
  };
  for_each_sum(count, d, square, [=](Index j, const Strip& sum) { tile[j] = sum; });
}

void multiply_by_dots(const Strip* __restrict left, Sources right, Index count,
                      Index width, Strip* __restrict tile) {
  for_each_sum(
      count, width, [=](Index j, Index k) { return left[k] * right(j, k); },
      [=](Index j, const Strip& dot) { tile[j] = tile[j] * dot; });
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
