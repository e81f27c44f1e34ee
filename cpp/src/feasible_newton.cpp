#include "kerode/feasible_newton.hpp"

#include <cmath>
#include <limits>

#include "kerode/checks.hpp"
#include "kerode/cholesky.hpp"
#include "kerode/dense.hpp"
#include "kerode/field.hpp"
#include "kerode/gram.hpp"
#include "kerode/parallel.hpp"

namespace kerode {
namespace {

// C^T with g = C C^T up to rounding, by Cholesky's method with pivoting. It has as many
// rows as g has numerical rank, which in low dimension is few; but at least one.
Matrix gram_root(const Matrix& g) {
  const Index n = g.rows();
  Matrix root = Matrix::Zero(n, n);
  Vector rest = g.diagonal();
  const double floor = 8 * std::numeric_limits<double>::epsilon() * rest.maxCoeff();
  Index rank = 0;
  for (Index pivot = 0; rank < n && rest.maxCoeff(&pivot) > floor; ++rank) {
    poll_cancel();
    const Vector known = root.col(pivot).head(rank);
    const Vector explained = root.topRows(rank).transpose() * known;
    root.row(rank) = (g.row(pivot) - explained.transpose()) / std::sqrt(rest[pivot]);
    rest -= root.row(rank).cwiseAbs2();
    rest[pivot] = 0;
  }
  return root.topRows(std::max<Index>(rank, 1));
}

// The axes along which the points are level and nothing pushes them, such as padding
// that the head ignores. No step ever moves along one, so its curvature, which is often
// negative, must not hold back the others through the damping.
std::vector<Index> idle_axes(StackView z, StackView b, StackView fb) {
  const auto axis_of = [](StackView stack, Index axis) {
    return MatrixView(stack.data, stack.depth * stack.rows, stack.cols)
        .col(axis)
        .eval();
  };
  std::vector<Index> idle;
  for (Index axis = 0; axis < z.cols; ++axis) {
    if ((axis_of(z, axis).array() == z.data[axis]).all() &&
        axis_of(b, axis).isZero(0) && axis_of(fb, axis).isZero(0)) {
      idle.push_back(axis);
    }
  }
  return idle;
}

void clear_axes(const std::vector<Index>& axes, Index dimension, Matrix& hessian) {
  for (const Index axis : axes) {
    for (Index k = axis; k < hessian.rows(); k += dimension) {
      hessian.row(k).setZero();
      hessian.col(k).setZero();
    }
  }
}

MatrixView as_column(const Matrix& points) { return {points.data(), points.size(), 1}; }

}  // namespace

void FeasibleNewton::linearise(const Kernel& kernel, VectorView steps, StackView z,
                               StackView b, StackView fb, MatrixView curvature) {
  check_grid(kernel, steps, z, b);
  const Index n = z.rows * z.cols;
  require_shape("fb", fb, z.depth, z.rows, z.cols);
  require_shape("curvature", curvature, n, n);
  steps_.resize(0);  // Unusable until the assembly is complete; it may be cancelled.
  const std::vector<Index> idle = idle_axes(z, b, fb);
  curvature_ = curvature;
  clear_axes(idle, z.cols, curvature_);
  nodes_.resize(z.depth);
  parallel_for(z.depth, threads_for(flops(60, z.depth, n, n)), [&](Index l) {
    Stage& node = nodes_[l];
    node.z = z[l];
    node.b = b[l];
    node.fb = fb[l];
    if (l == 0) return;
    linearise_layer(kernel, steps[l - 1], z[l - 1], b[l], node.blocks);
    clear_axes(idle, z.cols, node.blocks.q);
    node.root = gram_root(node.blocks.g);
  });
  steps_ = steps;
}

double FeasibleNewton::sweep_back(double rho) {
  nodes_.back().curvature = curvature_;
  nodes_.back().slope = as_column(nodes_.back().fb);
  double decrease = 0;
  for (Index l = steps_.size(); l > 0; --l) {
    poll_cancel();
    Stage &node = nodes_[l], &earlier = nodes_[l - 1];
    node.curvature.diagonal().array() += rho;
    const Matrix cs = kronecker_product(node.root, node.curvature);
    const Matrix csc = kronecker_product(node.root, Matrix(cs.transpose()));
    const Cholesky r(csc, Vector(Vector::Ones(csc.rows())));
    const Matrix t = r.whiten(kronecker_product(node.root, node.slope));
    decrease += t.squaredNorm() / 2;
    if (l == 1) break;  // The first node cannot move.
    const Matrix y = r.whiten(cs);
    const Matrix relaxed = node.curvature - symmetric_product(y, y);
    const Matrix& a = node.blocks.a;
    earlier.curvature.noalias() =
        symmetric_product(a, product(relaxed, a)) - node.blocks.q;
    const Vector slope = node.slope.col(0) - y.transpose() * t.col(0);
    earlier.slope = as_column(earlier.fb) + Vector(a.transpose() * slope);
  }
  return decrease;
}

FeasibleTrial FeasibleNewton::trial(const Kernel& kernel, double rho) {
  const Index layers = steps_.size();
  require(layers > 0, "linearise must come first");
  Matrix z = nodes_[0].z;
  const Index points = z.rows(), d = z.cols();
  FeasibleTrial out{{Stack(layers + 1, points, d), Vector(layers)},
                    Stack(layers, points, d),
                    sweep_back(rho)};
  Lu lu;
  for (Index l = 0; l < layers; ++l) {
    poll_cancel();
    // (I + S g) delta = -s - S (z + g b - z_old), with g at the new points.
    const Stage& node = nodes_[l + 1];
    const Matrix g = steps_[l] * gram(kernel, z, z);
    const Matrix drift = z - node.z + steps_[l] * velocity(kernel, z, z, node.b);
    Matrix pivot = kronecker_product(g, node.curvature);
    pivot.diagonal().array() += 1;
    lu.compute(pivot);
    const Vector delta = lu.solve_transposed(Vector(
        -node.slope.col(0) - node.curvature * VectorView(drift.data(), z.size())));
    const Matrix weights = node.b + MatrixView(delta.data(), points, d);
    const Matrix v = velocity(kernel, z, z, weights);
    out.weights.slice(l) = weights;
    out.sweep.states.slice(l) = z;
    out.sweep.energies[l] = v.cwiseProduct(weights).sum();
    z += steps_[l] * v;
  }
  out.sweep.states.slice(layers) = z;
  return out;
}

}  // namespace kerode
