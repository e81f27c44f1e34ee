// The loops over tiles of pairs that radial kernels sum with.
#pragma once

#include "kerode/tile.hpp"

namespace kerode {

// A block of points against `count` centers from `first` on.
struct Pairs {
  Index block, first, count;
  const Strip* x;  // The block's coordinates.
  Strip* tile;     // The squared distances, which the visitor may overwrite.
  Strip* out;      // The block's sums.
  // The centers' sums, if these pairs also stand for their reverses.
  Mirror::Column* mirror;
};

inline int pair_threads(MatrixView points, MatrixView centers) {
  return threads_for(flops(points.rows(), centers.rows(), 25 + 5 * points.cols()));
}

// Returns the (M, width) sums that `visit` builds. No pairs have a mirror, and the
// number of threads cannot change the result.
template <class Visit>
Matrix reduce_pairs(MatrixView points, MatrixView centers, Index width,
                    const Visit& visit) {
  const Index m = points.rows(), n = centers.rows();
  const Blocks x(points);
  Blocks sums(m, width);
  parallel_for(chunks(m, kTile), pair_threads(points, centers), [&](Index i) {
    Tile tile;
    for (Index j = 0; j < chunks(n, kTile); ++j) {
      const Index first = j * kTile, count = block_size(n, j);
      squared_distances(x[i], {centers, first}, count, points.cols(), tile.data());
      visit(Pairs{i, first, count, x[i], tile.data(), sums[i], nullptr});
    }
  });
  Matrix total = Matrix::Zero(m, width);
  sums.add_to(total);
  return total;
}

inline bool is_mirrored(MatrixView points, MatrixView centers) {
  return centers.rows() > kTile && same_memory(points, centers);
}

// The same for a visitor that serves mirrors. When the points are the centers, only one
// triangle of tiles is visited. Threads then need sums of their own. One thread
// keeps two, so that only a third changes the rounding.
template <class Visit>
Matrix reduce_mirrored_pairs(MatrixView points, MatrixView centers, Index width,
                             const Visit& visit) {
  if (!is_mirrored(points, centers)) return reduce_pairs(points, centers, width, visit);
  const Index n = centers.rows();
  const int threads = pair_threads(points, centers);
  const Blocks x(points);
  std::vector<Blocks> sums(std::max(threads, 2), Blocks(n, width));
  parallel_for(chunks(n, kTile), threads, [&](Index j) {
    Blocks& own = sums[j % sums.size()];  // Items are dealt in turn.
    const Index first = j * kTile, count = block_size(n, j);
    Mirror mirror(j > 0 ? width : 0);
    Tile tile;
    // Above the diagonal, where a short last block leaves no lanes idle.
    for (Index i = 0; i <= j; ++i) {
      squared_distances(x[i], {centers, first}, count, points.cols(), tile.data());
      visit(Pairs{i, first, count, x[i], tile.data(), own[i],
                  i < j ? mirror.data() : nullptr});
    }
    mirror.add_to(own[j]);
  });
  Matrix total = Matrix::Zero(n, width);
  for (const Blocks& part : sums) part.add_to(total);
  return total;
}

}  // namespace kerode
