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

// Returns the (M, width) sums that `visit` builds from the profile of this order, which
// `weigh` may first multiply by a symmetric factor.
//
// When points and centers are the same memory, each tile is evaluated once and visited
// again as its transpose. Threads then need sums of their own, so the rounding depends
// on their number; otherwise it does not.
template <class Visit, class Weigh = void (*)(const Pairs&)>
Matrix reduce_pairs(
    const RadialKernel& kernel, int order, MatrixView points, MatrixView centers,
    Index width, const Visit& visit, const Weigh& weigh = [](const Pairs&) {}) {
  const Index m = points.rows(), n = centers.rows();
  const bool symmetric = same_memory(points, centers);
  const int threads = pair_threads(points, centers);
  const Blocks x(points);
  std::vector<Blocks> sums(symmetric ? threads : 1, Blocks(m, width));

  parallel_for(chunks(m, kTile), threads, [&](Index i, int thread) {
    Blocks& out = sums[symmetric ? thread : 0];
    Tile phi, mirror;
    if (symmetric) mirror = {};
    // Rightwards from the diagonal, so that a short last block leaves no lanes idle.
    for (Index j = symmetric ? i : 0; j < chunks(n, kTile); ++j) {
      const Pairs pairs{i, j * kTile, block_size(n, j), x[i], phi.data(), out[i]};
      squared_distances(x[i], {centers, pairs.first}, pairs.count, points.cols(),
                        pairs.phi);
      kernel.profile(order, pairs.phi, pairs.count, pairs.phi);
      weigh(pairs);
      if (symmetric && j > i) {
        transpose(pairs.phi, pairs.count, mirror.data());
        visit(Pairs{j, i * kTile, kTile, x[j], mirror.data(), out[j]});
      }
      visit(pairs);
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
    for (Index j = 0; j < pairs.count; ++j) scaled[j] = pairs.phi[j] * w(j, a);
    accumulate_offsets(scaled.data(), pairs.count, pairs.x, {centers, pairs.first}, d,
                       pairs.out + a * d);
  }
}

// phi[j] *= (x - c_j) . direction_j
void project_offsets(const Pairs& pairs, const Dipoles& dipoles) {
  const Sources c(dipoles.centers, pairs.first), along(dipoles.directions, pairs.first);
  for (Index j = 0; j < pairs.count; ++j) {
    pairs.phi[j] = pairs.phi[j] * sum_over(dipoles.centers.cols(), [&](Index k) {
                     return (pairs.x[k] - c(j, k)) * along(j, k);
                   });
  }
}

// out += sum_j phi[j] (x - c_j)
void accumulate_pull(const Pairs& pairs, MatrixView centers) {
  accumulate_offsets(pairs.phi, pairs.count, pairs.x, {centers, pairs.first},
                     centers.cols(), pairs.out);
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
    Tile phi;
    for (Index j = upper ? i : 0; j < chunks(n, kTile); ++j) {
      squared_distances(c[j], {points, first}, count, points.cols(), phi.data());
      profile(0, phi.data(), count, phi.data());
      if (!coupling.empty()) {
        multiply_by_dots(right[j], {coupling.left, first}, count, coupling.left.cols(),
                         phi.data());
      }
      with_width(block_size(n, j), [&](auto width) {
        for (Index row = 0; row < count; ++row) {
          double* __restrict target = &out(first + row, j * kTile);
          for (Index k = 0; k < width; ++k) target[k] += scale * phi[row].lanes()[k];
        }
      });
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
  const Blocks left(coupling.left);
  const auto couple = [&](const Pairs& pairs) {
    multiply_by_dots(left[pairs.block], {coupling.right, pairs.first}, pairs.count,
                     coupling.right.cols(), pairs.phi);
  };
  const auto weigh = [&](const Pairs& pairs) {
    if (coupling.symmetric) couple(pairs);
  };
  const auto visit = [&](const Pairs& pairs) {
    if (!coupling.symmetric) couple(pairs);
    accumulate_pull(pairs, centers);
  };
  return 2 * reduce_pairs(*this, 1, points, centers, points.cols(), visit, weigh);
}

Matrix RadialKernel::dense_pullback(MatrixView z, MatrixView dense) const {
  const auto weigh = [&](const Pairs& pairs) {
    with_width(block_size(z.rows(), pairs.block), [&](auto width) {
      for (Index j = 0; j < pairs.count; ++j) {
        const double* row = dense.row(pairs.first + j).data() + pairs.block * kTile;
        double* __restrict phi = pairs.phi[j].lanes();
        for (Index k = 0; k < width; ++k) phi[k] *= row[k];
      }
    });
  };
  const auto visit = [&](const Pairs& pairs) { accumulate_pull(pairs, z); };
  return 2 * reduce_pairs(*this, 1, z, z, z.cols(), visit, weigh);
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
