#include "kerode/flow.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kerode/dense.hpp"
#include "kerode/parallel.hpp"

namespace kerode {
namespace {

// The Jacobian stored after the point in row i of a (M, d + d d) matrix.
MatrixView jacobian_in(MatrixView rows, Index i, Index d) {
  return {rows.row(i).data() + d, d, d};
}

// For each target, the row of `origins` whose row in `images` is nearest to it, moved
// by what separates the two.
Matrix nearest_preimages(MatrixView targets, MatrixView origins, MatrixView images) {
  if (origins.rows() == 0) return targets;
  const Eigen::MatrixXd columns = images;
  Matrix out(targets.rows(), targets.cols());
  Eigen::ArrayXd distances(images.rows());
  for (Index i = 0; i < targets.rows(); ++i) {
    distances.setZero();
    for (Index k = 0; k < targets.cols(); ++k)
      distances += (columns.col(k).array() - targets(i, k)).square();
    const Index nearest =
        std::min_element(distances.begin(), distances.end()) - distances.begin();
    out.row(i) = origins.row(nearest) + targets.row(i) - images.row(nearest);
  }
  return out;
}

}  // namespace

Flow::Flow(Kernel kernel, Index dimension, std::vector<Layer> layers)
    : kernel_(std::move(kernel)), dimension_(dimension), layers_(std::move(layers)) {
  require(dimension > 0, "a flow needs at least one coordinate");
  for (const Layer& layer : layers_) {
    require(static_cast<Index>(layer.stages.size()) == layer.tableau.stages(),
            "a layer needs one field for each stage of its tableau");
    for (const Field& field : layer.stages) {
      field.check(kernel_, dimension);
      n_centers_ += field.centers.rows();
    }
  }
}

template <class Body>
void Flow::for_chunks(MatrixView points, const Body& body) const {
  constexpr Index kRows = 128;
  const Index m = points.rows();
  require_shape("points", points, m, dimension_);
  parallel_for(
      chunks(m, kRows), threads_for(flops(m, n_centers_, 30)), [&](Index chunk) {
        body(chunk * kRows, Matrix(row_range(points, chunk * kRows,
                                             std::min(kRows, m - chunk * kRows))));
      });
}

Matrix Flow::advance(const Layer& layer, MatrixView z) const {
  return layer.tableau.advance(z, layer.step, [&](Index i, MatrixView point) {
    return layer.stages[i].velocity(kernel_, point);
  });
}

// The same Runge-Kutta step, applied to the point and its variational equation.
Matrix Flow::advance_with_jacobian(const Layer& layer, MatrixView z) const {
  const Index m = z.rows(), d = dimension_;
  Matrix start = Matrix::Zero(m, d + d * d);
  start.leftCols(d) = z;
  for (Index a = 0; a < d; ++a) start.col(d + a * d + a).setOnes();
  return layer.tableau.advance(start, layer.step, [&](Index stage, MatrixView state) {
    const Matrix point = state.leftCols(d);
    Matrix slope(m, d + d * d);
    slope << layer.stages[stage].velocity(kernel_, point),
        layer.stages[stage].jacobian(kernel_, point);
    for (Index i = 0; stage > 0 && i < m; ++i) {
      Eigen::Map<Matrix>(&slope(i, d), d, d) =
          jacobian_in(slope, i, d) * jacobian_in(state, i, d);
    }
    return slope;
  });
}

Matrix Flow::forward(MatrixView points) const {
  Matrix out(points.rows(), points.cols());
  for_chunks(points, [&](Index first, Matrix z) {
    for (const Layer& layer : layers_) z = advance(layer, z);
    out.middleRows(first, z.rows()) = z;
  });
  return out;
}

FlowJacobian Flow::jacobian(MatrixView points) const {
  const Index m = points.rows(), d = points.cols();
  FlowJacobian out{Matrix(m, d), Stack(m, d, d), Vector::Ones(m)};
  for_chunks(points, [&](Index first, Matrix z) {
    for (Index i = 0; i < z.rows(); ++i) out.jacobians.slice(first + i).setIdentity();
    for (const Layer& layer : layers_) {
      const Matrix moved = advance_with_jacobian(layer, z);
      z = moved.leftCols(d);
      for (Index i = 0; i < z.rows(); ++i) {
        const MatrixView local = jacobian_in(moved, i, d);
        out.jacobians.slice(first + i) = local * out.jacobians[first + i];
        double& smallest = out.smallest_determinant[first + i];
        smallest = &layer == layers_.data() ? determinant(local)
                                            : std::min(smallest, determinant(local));
      }
    }
    out.points.middleRows(first, z.rows()) = z;
  });
  return out;
}

// Replaces z by its preimage under one layer, and returns how far each row missed.
Vector Flow::undo(const Layer& layer, MatrixView images, Matrix& z) const {
  constexpr int kMaxSteps = 100;
  const Index m = z.rows(), d = dimension_;
  const Matrix targets = z;
  Matrix trial = nearest_preimages(targets, layer.stages.front().centers, images);
  Matrix direction = Matrix::Zero(m, d);
  Vector miss = Vector::Constant(m, std::numeric_limits<double>::infinity());
  Vector damping = Vector::Ones(m);
  for (int step = 0; step < kMaxSteps && damping.maxCoeff() > 0; ++step) {
    const Matrix moved = advance_with_jacobian(layer, trial);
    for (Index i = 0; i < m; ++i) {
      if (damping[i] == 0) continue;
      const Vector gap = targets.row(i) - moved.row(i).head(d);
      if (gap.norm() < miss[i]) {
        miss[i] = gap.norm();
        z.row(i) = trial.row(i);
        direction.row(i) =
            solve_linear(jacobian_in(moved, i, d), {gap.data(), d, 1}).transpose();
        damping[i] = miss[i] > 1e-15 * targets.row(i).norm() ? 1 : 0;
      } else {
        // Once so close, a step fails only because rounding has the last word.
        const bool stuck =
            miss[i] < 1e-9 * (1 + targets.row(i).norm()) || damping[i] < 1e-6;
        damping[i] = stuck ? 0 : damping[i] / 2;
      }
      trial.row(i) = z.row(i) + damping[i] * direction.row(i);
    }
  }
  return miss;
}

FlowInverse Flow::inverse(MatrixView points) const {
  std::vector<Matrix> images;
  images.reserve(layers_.size());
  for (const Layer& layer : layers_)
    images.push_back(advance(layer, layer.stages.front().centers));
  FlowInverse out{Matrix(points.rows(), points.cols()), Vector::Zero(points.rows())};
  for_chunks(points, [&](Index first, Matrix z) {
    auto misses = out.misses.segment(first, z.rows());
    for (std::size_t l = layers_.size(); l-- > 0;)
      misses = misses.cwiseMax(undo(layers_[l], images[l], z));
    out.points.middleRows(first, z.rows()) = z;
  });
  return out;
}

}  // namespace kerode
