#include "kerode/kernels/radial.hpp"

namespace kerode {
namespace {

// Below this many points most lanes would idle, so the centers take the lanes.
constexpr Index kFewPoints = 3;

// A block of points against `count` centers from `first` on.
struct Pairs {
  Index block, first, count;
  const Strip* x;  // The block's coordinates.
  Strip* phi;      // The profile on the pairs; the visitor may overwrite it.
  Strip* out;      // The block's sums.
};

int pair_threads(MatrixView points, MatrixView centers) {
  return threads_for(flops(points.rows(), centers.rows(), 25 + 5 * points.cols()));
}

// Returns the (M, width) sums that `visit` builds from the profile of this order.
//
// When points and centers are the same memory, each tile is evaluated once and visited
// again as its transpose. Threads then need sums of their own, so the rounding depends
// on their number; otherwise it does not.
template <class Visit>
Matrix reduce_pairs(const RadialKernel& kernel, int order, MatrixView points,
                    MatrixView centers, Index width, const Visit& visit) {
  const Index m = points.rows(), n = centers.rows();
  const bool symmetric = same_memory(points, centers);
  const int threads = pair_threads(points, centers);
  const Blocks x(points);
  std::vector<Blocks> sums(symmetric ? threads : 1, Blocks(m, width));

  parallel_for(chunks(m, kTile), threads, [&](Index i, int thread) {
    Blocks& out = sums[symmetric ? thread : 0];
    Tile phi, mirror;
    for (Index j = 0; j < (symmetric ? i + 1 : chunks(n, kTile)); ++j) {
      const Index count = block_size(n, j);
      squared_distances(x[i], {centers, j * kTile}, count, points.cols(), phi.data());
      kernel.profile(order, phi.data(), count, phi.data());
      if (symmetric && j < i) {
        transpose(phi, mirror);
        visit(Pairs{j, i * kTile, block_size(n, i), x[j], mirror.data(), out[j]});
      }
      visit(Pairs{i, j * kTile, count, x[i], phi.data(), out[i]});
    }
  });

  Matrix total = Matrix::Zero(m, width);
  for (const Blocks& part : sums) part.add_to(total);
  return total;
}

// out[a d + b] += sum_j weights(j, a) phi[j] (x[b] - c(j, b))
void accumulate_outer(const Pairs& pairs, MatrixView centers, MatrixView weights) {
  const Index d = centers.cols();
  const Sources w(weights, pairs.first);
  Tile scaled;
  for (Index a = 0; a < weights.cols(); ++a) {
    for (Index j = 0; j < pairs.count; ++j) {
      for (int p = 0; p < kPacks; ++p)
        scaled[j].pack[p] = pairs.phi[j].pack[p] * w(j, a);
    }
    accumulate_offsets(scaled.data(), pairs.count, pairs.x, {centers, pairs.first}, d,
                       pairs.out + a * d);
  }
}

// phi[j] *= (x - c_j) . direction_j
void project_offsets(const Pairs& pairs, const Dipoles& dipoles) {
  const Sources c(dipoles.centers, pairs.first), along(dipoles.directions, pairs.first);
  Tile projection;
  fill_with(projection.data(), pairs.count, dipoles.centers.cols(),
            [&](Index j, Index k, int p) {
              return (pairs.x[k].pack[p] - c(j, k)) * along(j, k);
            });
  multiply(pairs.phi, projection.data(), pairs.count);
}

}  // namespace

Vector RadialKernel::profile_row(int order, const double* point,
                                 MatrixView centers) const {
  const Index n = centers.rows(), d = centers.cols();
  std::vector<Strip> strips(chunks(n, kTile) + 1);
  double* s = strips[0].lanes();
  for (Index k = 0; k < d; ++k) {
    for (Index j = 0; j < n; ++j)
      s[j] += (point[k] - centers(j, k)) * (point[k] - centers(j, k));
  }
  profile(order, strips.data(), chunks(n, kTile), strips.data());
  return VectorView(s, n);
}

Vector RadialKernel::diagonal(MatrixView points) const {
  Strip origin{};
  profile(0, &origin, 1, &origin);
  return Vector::Constant(points.rows(), origin.lanes()[0]);
}

// A row of `out` runs over the centers, so here it is they that take the lanes.
void RadialKernel::add_gram(double scale, MatrixView points, MatrixView centers,
                            const Coupling& coupling, bool upper,
                            Eigen::Ref<Matrix> out) const {
  const Index m = points.rows(), n = centers.rows();
  const Blocks c(centers), right(coupling.right);
  parallel_for(chunks(m, kTile), pair_threads(points, centers), [&](Index i) {
    const Index first = i * kTile, count = block_size(m, i);
    Tile phi, dots;
    for (Index j = upper ? i : 0; j < chunks(n, kTile); ++j) {
      squared_distances(c[j], {points, first}, count, points.cols(), phi.data());
      profile(0, phi.data(), count, phi.data());
      if (!coupling.empty()) {
        dot_products(right[j], {coupling.left, first}, count, coupling.left.cols(),
                     dots.data());
        multiply(phi.data(), dots.data(), count);
      }
      const auto add_rows = [&](auto width) {
        for (Index row = 0; row < count; ++row) {
          double* __restrict target = &out(first + row, j * kTile);
          for (Index k = 0; k < width; ++k) target[k] += scale * phi[row].lanes()[k];
        }
      };
      const Index width = block_size(n, j);
      width == kTile ? add_rows(std::integral_constant<Index, kTile>{})
                     : add_rows(width);
    }
  });
}

Matrix RadialKernel::sum(MatrixView points, MatrixView centers,
                         MatrixView weights) const {
  if (points.rows() < kFewPoints) {
    Matrix total(points.rows(), weights.cols());
    for (Index i = 0; i < points.rows(); ++i) {
      total.row(i).noalias() =
          profile_row(0, points.row(i).data(), centers).transpose() * weights;
    }
    return total;
  }
  return reduce_pairs(*this, 0, points, centers, weights.cols(),
                      [&](const Pairs& pairs) {
                        accumulate(pairs.phi, pairs.count, {weights, pairs.first},
                                   weights.cols(), pairs.out);
                      });
}

// grad k = 2 phi' (x - c) here and below.
Matrix RadialKernel::jacobian(MatrixView points, MatrixView centers,
                              MatrixView weights) const {
  return 2 * reduce_pairs(*this, 1, points, centers, weights.cols() * points.cols(),
                          [&](const Pairs& pairs) {
                            accumulate_outer(pairs, centers, weights);
                          });
}

Matrix RadialKernel::pullback(MatrixView points, MatrixView centers,
                              const Coupling& coupling) const {
  const Index d = points.cols();
  const Blocks left(coupling.left);
  return 2 * reduce_pairs(*this, 1, points, centers, d, [&](const Pairs& pairs) {
           Tile dots;
           dot_products(left[pairs.block], {coupling.right, pairs.first}, pairs.count,
                        coupling.right.cols(), dots.data());
           multiply(pairs.phi, dots.data(), pairs.count);
           accumulate_offsets(pairs.phi, pairs.count, pairs.x, {centers, pairs.first},
                              d, pairs.out);
         });
}

Matrix RadialKernel::dense_pullback(MatrixView z, MatrixView dense) const {
  return 2 * reduce_pairs(*this, 1, z, z, z.cols(), [&](const Pairs& pairs) {
           const Index width = block_size(z.rows(), pairs.block);
           for (Index j = 0; j < pairs.count; ++j) {
             const double* row =
                 dense.row(pairs.first + j).data() + pairs.block * kTile;
             for (Index k = 0; k < width; ++k) pairs.phi[j].lanes()[k] *= row[k];
           }
           accumulate_offsets(pairs.phi, pairs.count, pairs.x, {z, pairs.first},
                              z.cols(), pairs.out);
         });
}

// d k / d c = -2 phi' (x - c)
Matrix RadialKernel::dipole_sum(MatrixView points, const Dipoles& dipoles) const {
  const Index d = points.cols();
  return -2 *
         reduce_pairs(*this, 1, points, dipoles.centers, d, [&](const Pairs& pairs) {
           project_offsets(pairs, dipoles);
           accumulate(pairs.phi, pairs.count, {dipoles.moments, pairs.first}, d,
                      pairs.out);
         });
}

// sum_j moment_j (-2 phi' direction_j - 4 phi'' ((x - c_j) . direction_j) (x - c_j))^T
Matrix RadialKernel::dipole_jacobian(MatrixView points, const Dipoles& dipoles) const {
  const Index d = points.cols();
  Matrix outer(dipoles.centers.rows(), d * d);
  for (Index a = 0; a < d; ++a) {
    outer.middleCols(a * d, d) =
        dipoles.moments.col(a).asDiagonal() * dipoles.directions;
  }
  const auto slope_part = [&](const Pairs& pairs) {
    accumulate(pairs.phi, pairs.count, {outer, pairs.first}, d * d, pairs.out);
  };
  const auto curvature_part = [&](const Pairs& pairs) {
    project_offsets(pairs, dipoles);
    accumulate_outer(pairs, dipoles.centers, dipoles.moments);
  };
  return -2 * reduce_pairs(*this, 1, points, dipoles.centers, d * d, slope_part) -
         4 * reduce_pairs(*this, 2, points, dipoles.centers, d * d, curvature_part);
}

Derivatives RadialKernel::derivatives(MatrixView points, MatrixView centers,
                                      int order) const {
  const Index m = points.rows(), n = centers.rows(), d = points.cols();
  Derivatives out{
      Matrix(m, n), Matrix(m * n, d), Matrix(order > 1 ? m * n : 0, d * d), {}};
  parallel_for(m, pair_threads(points, centers), [&](Index i) {
    const double* x = points.row(i).data();
    out.value.row(i) = profile_row(0, x, centers);
    const Vector slope = profile_row(1, x, centers);
    for (Index a = 0; a < d; ++a) {
      for (Index j = 0; j < n; ++j)
        out.first(i * n + j, a) = 2 * slope[j] * (x[a] - centers(j, a));
    }
    if (order < 2) return;
    const Vector curvature = profile_row(2, x, centers);
    for (Index a = 0; a < d; ++a) {
      for (Index b = 0; b < d; ++b) {
        for (Index j = 0; j < n; ++j) {
          out.second(i * n + j, a * d + b) =
              4 * curvature[j] * (x[a] - centers(j, a)) * (x[b] - centers(j, b)) +
              (a == b ? 2 * slope[j] : 0);
        }
      }
    }
  });
  out.mixed = -out.second;
  return out;
}

}  // namespace kerode
