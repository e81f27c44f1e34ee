#include "kerode/kernels/radial.hpp"

#include "kerode/kernels/pairs.hpp"

namespace kerode {
namespace {

// Below this many points most lanes would idle, so the centers take the lanes.
constexpr Index kFewPoints = 3;

// The visitor that turns the distances into the profile of this order, then goes on.
template <class Visit>
auto on_profile(const RadialKernel& kernel, int order, Visit visit) {
  return [&kernel, order, visit](const Pairs& pairs) {
    kernel.profile(order, pairs.tile, pairs.count, pairs.tile);
    visit(pairs);
  };
}

// out[a d + b] += sum_j weights(j, a) tile[j] (x[b] - c(j, b))
void accumulate_outer(const Pairs& pairs, MatrixView centers, MatrixView weights) {
  const Index d = centers.cols();
  const Sources w(weights, pairs.first);
  Tile scaled;
  for (Index a = 0; a < weights.cols(); ++a) {
    for (Index j = 0; j < pairs.count; ++j) scaled[j] = pairs.tile[j] * w(j, a);
    accumulate_offsets(scaled.data(), pairs.count, pairs.x, {centers, pairs.first}, d,
                       pairs.out + a * d);
  }
}

// tile[j] *= (x - c_j) . direction_j
void project_offsets(const Pairs& pairs, const Dipoles& dipoles) {
  const Sources c(dipoles.centers, pairs.first), along(dipoles.directions, pairs.first);
  for (Index j = 0; j < pairs.count; ++j) {
    pairs.tile[j] = pairs.tile[j] * sum_over(dipoles.centers.cols(), [&](Index k) {
                      return (pairs.x[k] - c(j, k)) * along(j, k);
                    });
  }
}

// out += sum_j tile[j] (x - c_j), and the reverse pairs with the factors `reversed`.
void accumulate_pull(const Pairs& pairs, MatrixView centers, const Strip* reversed) {
  const Sources c(centers, pairs.first);
  if (pairs.mirror != nullptr) {
    exchange_offsets(pairs.tile, reversed, pairs.count, pairs.x, c, centers.cols(),
                     pairs.out, pairs.mirror);
  } else {
    accumulate_offsets(pairs.tile, pairs.count, pairs.x, c, centers.cols(), pairs.out);
  }
}

// A matrix with a row for each center, which mirrors also need in blocks.
class CenterRows {
 public:
  CenterRows(MatrixView rows, MatrixView points, MatrixView centers)
      : rows_(rows), blocks_(is_mirrored(points, centers) ? rows : no_matrix()) {}

  const Strip* operator[](Index block) const { return blocks_[block]; }

  // out[column + k] += sum_j phi[j] rows(j, k), and the reverse.
  void accumulate(const Pairs& pairs, const Strip* phi, Index column = 0) const {
    const Sources rows(rows_, pairs.first);
    if (pairs.mirror != nullptr) {
      exchange(phi, pairs.count, rows, blocks_[pairs.block], rows_.cols(),
               pairs.out + column, pairs.mirror + column);
    } else {
      kerode::accumulate(phi, pairs.count, rows, rows_.cols(), pairs.out + column);
    }
  }

 private:
  MatrixView rows_;
  Blocks blocks_;
};

}  // namespace

Vector RadialKernel::profile_row(int order, const double* point,
                                 MatrixView centers) const {
  const Index n = centers.rows(), d = centers.cols();
  AlignedVector<Strip> strips(chunks(n, kTile) + 1);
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
  const CenterRows w(weights, points, centers);
  const auto visit = [&](const Pairs& pairs) { w.accumulate(pairs, pairs.tile); };
  return reduce_mirrored_pairs(points, centers, weights.cols(),
                               on_profile(*this, 0, visit));
}

// grad k = 2 phi' (x - c) here and below.
Matrix RadialKernel::jacobian(MatrixView points, MatrixView centers,
                              MatrixView weights) const {
  const auto visit = [&](const Pairs& pairs) {
    accumulate_outer(pairs, centers, weights);
  };
  return 2 * reduce_pairs(points, centers, weights.cols() * points.cols(),
                          on_profile(*this, 1, visit));
}

Matrix RadialKernel::pullback(MatrixView points, MatrixView centers,
                              const Coupling& coupling) const {
  const Blocks left(coupling.left);
  const CenterRows right(coupling.right, points, centers);
  const Index width = coupling.left.cols();
  const auto visit = [&](const Pairs& pairs) {
    Tile reversed;
    if (pairs.mirror != nullptr) {
      std::copy_n(pairs.tile, pairs.count, reversed.begin());
      multiply_by_dots(right[pairs.block], {coupling.left, pairs.first}, pairs.count,
                       width, reversed.data());
    }
    multiply_by_dots(left[pairs.block], {coupling.right, pairs.first}, pairs.count,
                     width, pairs.tile);
    accumulate_pull(pairs, centers, reversed.data());
  };
  return 2 * reduce_mirrored_pairs(points, centers, points.cols(),
                                   on_profile(*this, 1, visit));
}

Matrix RadialKernel::pullback_and_sum(MatrixView z, const Coupling& coupling,
                                      MatrixView weights) const {
  const Index d = z.cols();
  const Blocks left(coupling.left);
  const CenterRows w(weights, z, z);
  Matrix both =
      reduce_mirrored_pairs(z, z, d + weights.cols(), [&](const Pairs& pairs) {
        Tile phi;
        value_and_slope(pairs.tile, pairs.count, phi.data(), pairs.tile);
        w.accumulate(pairs, phi.data(), d);
        multiply_by_dots(left[pairs.block], {coupling.right, pairs.first}, pairs.count,
                         coupling.right.cols(), pairs.tile);
        accumulate_pull(pairs, z, pairs.tile);
      });
  both.leftCols(d) *= 2;
  return both;
}

Matrix RadialKernel::dense_pullback(MatrixView z, MatrixView dense) const {
  const auto visit = [&](const Pairs& pairs) {
    with_width(block_size(z.rows(), pairs.block), [&](auto width) {
      for (Index j = 0; j < pairs.count; ++j) {
        const double* row = dense.row(pairs.first + j).data() + pairs.block * kTile;
        double* __restrict phi = pairs.tile[j].lanes();
        for (Index k = 0; k < width; ++k) phi[k] *= row[k];
      }
    });
    accumulate_pull(pairs, z, pairs.tile);
  };
  return 2 * reduce_mirrored_pairs(z, z, z.cols(), on_profile(*this, 1, visit));
}

// d k / d c = -2 phi' (x - c)
Matrix RadialKernel::dipole_sum(MatrixView points, const Dipoles& dipoles) const {
  const Index d = points.cols();
  const auto visit = [&](const Pairs& pairs) {
    project_offsets(pairs, dipoles);
    accumulate(pairs.tile, pairs.count, {dipoles.moments, pairs.first}, d, pairs.out);
  };
  return -2 * reduce_pairs(points, dipoles.centers, d, on_profile(*this, 1, visit));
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
    accumulate(pairs.tile, pairs.count, {outer, pairs.first}, d * d, pairs.out);
  };
  const auto curvature_part = [&](const Pairs& pairs) {
    project_offsets(pairs, dipoles);
    accumulate_outer(pairs, dipoles.centers, dipoles.moments);
  };
  return -2 * reduce_pairs(points, dipoles.centers, d * d,
                           on_profile(*this, 1, slope_part)) -
         4 * reduce_pairs(points, dipoles.centers, d * d,
                          on_profile(*this, 2, curvature_part));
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
