#include "kerode/riccati.hpp"

#include <algorithm>

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"
#include "kerode/parallel.hpp"

namespace kerode {
namespace {

Vector times_g(const Response& interval, const Vector& x) {
  const Index rows = interval.g.rows();
  if (rows == x.size()) return interval.g * x;
  const Matrix y = product(interval.g, {x.data(), rows, x.size() / rows});
  return VectorView(y.data(), y.size());
}

// A solve's error is large but structured. The mean keeps that structure, whereas
// reading one triangle costs several digits at a small gamma.
Matrix symmetrised(Matrix m) {
  for (Index i = 1; i < m.rows(); ++i) {
    for (Index j = 0; j < i; ++j) m(i, j) = m(j, i) = (m(i, j) + m(j, i)) / 2;
  }
  return m;
}

}  // namespace

int ShootingJacobian::threads(double flops_per_layer) const {
  return threads_for(flops(last_node(), flops_per_layer));
}

void ShootingJacobian::linearise(const Kernel& kernel, VectorView steps, StackView z,
                                 StackView b, MatrixView curvature, double rho_z,
                                 double rho_b) {
  check_grid(kernel, steps, z, b);
  const Index layers = steps.size(), n = z.rows * z.cols;
  require_shape("curvature", curvature, n, n);
  points_ = 0;  // Unusable until the assembly is complete; it may be cancelled.
  segment_orders_.clear();
  chain_.resize(layers + 2);
  junctions_.resize(layers + 1);
  chain_.front().g.setZero(z.rows, z.rows);
  chain_.back().q = -curvature;
  // Threads take runs of layers, as in the factorisation, whose cache is then warm.
  const int workers = threads(flops(60, n, n));
  parallel_for(workers, workers, [&](Index run) {
    for (Index l = run * layers / workers; l < (run + 1) * layers / workers; ++l) {
      poll_cancel();
      linearise_layer(kernel, steps[l], z[l], b[l + 1], chain_[l + 1]);
    }
  });
  for (Index node = 0; node <= layers; ++node) {
    chain_[node].g.diagonal().array() += rho_b;
    chain_[node + 1].q.diagonal().array() -= rho_z;
  }
  points_ = z.rows;
  dimension_ = z.cols;
}

void ShootingJacobian::begin_factoring(Index segments) {
  require(points_ > 0, "linearise must come first");
  for (Index e = 0; e <= last_node() + 1; ++e) {
    chain_[e].start = e - 1;
    chain_[e].end = e;
    chain_[e].open_start = e > 0;
    chain_[e].open_end = e <= last_node();
  }
  segment_orders_.assign(segments, {});
  joining_order_.clear();
}

void ShootingJacobian::factor(Index segments) {
  const Index n = points_ * dimension_, size = last_node() + 2;
  require(segments >= 0, "segments must not be negative");
  if (segments == 0) segments = threads(flops(8, n, n, n));
  segments = std::max<Index>(std::min(segments, size - 2), 1);
  begin_factoring(segments);
  // The outer segments are twice as long as the inner ones.
  const auto first = [&](Index s) {
    return s == 0 ? 0 : s == segments ? size : (s + 1) * size / (segments + 2);
  };
  std::vector<const Interval*> merged(segments);
  parallel_for(segments, threads(flops(8, n, n, n)), [&](Index s) {
    merged[s] = merge_run(first(s), first(s + 1) - 1, segment_orders_[s]);
  });
  for (Index s = segments - 2; s >= 0; --s)
    merged[s] = merge(merged[s], merged[s + 1], joining_order_);
}

void ShootingJacobian::factor_between(const std::vector<Index>& cuts) {
  require(cuts.size() > 1 && cuts.front() == 0 && cuts.back() == last_node() &&
              std::is_sorted(cuts.begin(), cuts.end(), std::less_equal<>()),
          "cuts must rise from 0 to the number of layers");
  const Index n = points_ * dimension_, count = static_cast<Index>(cuts.size()) - 1;
  begin_factoring(count);
  for (const Index cut : cuts)
    chain_[cut].open_end = chain_[cut + 1].open_start = false;
  parallel_for(count, threads(flops(8, n, n, n)), [&](Index s) {
    merge_run(cuts[s] + 1, cuts[s + 1], segment_orders_[s]);
  });
}

// Grows from a closed side if there is one, since that is the cheap way.
const ShootingJacobian::Interval* ShootingJacobian::merge_run(Index first, Index last,
                                                              Order& order) {
  const bool forward = chain_[last].open_end;
  const Interval* run = &chain_[forward ? first : last];
  for (Index k = 1; k <= last - first; ++k) {
    poll_cancel();
    run = forward ? merge(run, &chain_[first + k], order)
                  : merge(&chain_[last - k], run, order);
  }
  return run;
}

const ShootingJacobian::Interval* ShootingJacobian::merge(const Interval* before,
                                                          const Interval* after,
                                                          Order& order) {
  const Index n = after->q.rows();
  Junction& junction = junctions_[before->end];
  junction.before = before;
  junction.after = after;
  Matrix pivot = -kronecker_product(before->g, after->q);
  pivot.diagonal().array() += 1;
  junction.lu.compute(pivot);

  Interval& out = junction.merged;
  out.start = before->start;
  out.end = after->end;
  out.open_start = before->open_start;
  out.open_end = after->open_end;
  if (out.open_start) {
    const Matrix qwa = product(
        symmetrised(junction.lu.solve_transposed(MatrixView(after->q))), before->a);
    out.q.noalias() = before->q + symmetric_product(before->a, qwa);
    if (out.open_end) {
      const Matrix wa = before->a + kronecker_product(before->g, qwa);
      out.a = product(after->a, wa);
    }
  }
  if (out.open_end) {
    Matrix g = Matrix::Zero(n, n);
    add_kronecker(before->g, g);
    const Matrix at = after->a.transpose();
    out.g.noalias() =
        symmetric_product(at, product(symmetrised(junction.lu.solve(g)), at));
    add_kronecker(after->g, out.g);
  }
  order.push_back(before->end);
  return &out;
}

void ShootingJacobian::merge_constants(Index node) {
  auto& [before, after, lu, out] = junctions_[node];
  const Vector b = lu.solve_transposed(Vector(after->q * before->u + after->w));
  if (out.open_start) out.w = before->w + before->a.transpose() * b;
  if (out.open_end) out.u = after->u + after->a * (before->u + times_g(*before, b));
}

void ShootingJacobian::recover(Index node, Matrix& dz, Matrix& db) const {
  const auto& [before, after, lu, out] = junctions_[node];
  Vector t = before->u, r = after->w;
  if (out.open_start) t.noalias() += before->a * dz.row(out.start).transpose();
  if (out.open_end) r.noalias() += after->a.transpose() * db.row(out.end).transpose();
  const Vector b = lu.solve_transposed(Vector(after->q * t + r));
  db.row(node) = b;
  dz.row(node) = t + times_g(*before, b);
}

void ShootingJacobian::substitute(const Matrix& fz, const Matrix& fb, Matrix& dz,
                                  Matrix& db) {
  for (Index node = 0; node <= last_node(); ++node) {
    chain_[node].u = -fz.row(node);
    chain_[node + 1].w = -fb.row(node);
  }
  dz.setZero(fz.rows(), fz.cols());
  db.setZero(fz.rows(), fz.cols());
  const auto up = [&](const Order& order) {
    for (const Index node : order) merge_constants(node);
  };
  const auto down = [&](const Order& order) {
    std::for_each(order.rbegin(), order.rend(),
                  [&](Index node) { recover(node, dz, db); });
  };
  const auto segments = static_cast<Index>(segment_orders_.size());
  const int workers = threads(flops(40, fz.cols(), fz.cols()));
  parallel_for(segments, workers, [&](Index s) { up(segment_orders_[s]); });
  up(joining_order_);
  down(joining_order_);
  parallel_for(segments, workers, [&](Index s) { down(segment_orders_[s]); });
}

// f += J d
void ShootingJacobian::add_product(const Matrix& dz, const Matrix& db, Matrix& fz,
                                   Matrix& fb) const {
  const Index nodes = last_node() + 1;
  const int workers = threads(flops(40, fz.cols(), fz.cols()));
  parallel_for(workers, workers, [&](Index run) {
    for (Index l = run * nodes / workers; l < (run + 1) * nodes / workers; ++l) {
      const Vector z = dz.row(l), b = db.row(l);
      Vector rz = z - times_g(chain_[l], b), rb = b - chain_[l + 1].q * z;
      if (l > 0) rz.noalias() -= chain_[l].a * dz.row(l - 1).transpose();
      if (l + 1 < nodes)
        rb.noalias() -= chain_[l + 1].a.transpose() * db.row(l + 1).transpose();
      fz.row(l) += rz;
      fb.row(l) += rb;
    }
  });
}

ShootingStep ShootingJacobian::solve(StackView fz, StackView fb, int refinements) {
  require(!segment_orders_.empty(), "factor must come first");
  const Index nodes = last_node() + 1, n = points_ * dimension_;
  require_shape("fz", fz, nodes, points_, dimension_);
  require_shape("fb", fb, nodes, points_, dimension_);
  Matrix dz = Matrix::Zero(nodes, n), db = dz, more_z, more_b;
  for (int round = 0; round <= refinements; ++round) {
    Matrix rz = MatrixView(fz.data, nodes, n), rb = MatrixView(fb.data, nodes, n);
    if (round > 0) add_product(dz, db, rz, rb);
    substitute(rz, rb, more_z, more_b);
    dz += more_z;
    db += more_b;
  }
  ShootingStep out{Stack(nodes, points_, dimension_),
                   Stack(nodes, points_, dimension_)};
  out.states.values = VectorView(dz.data(), dz.size());
  out.costates.values = VectorView(db.data(), db.size());
  return out;
}

}  // namespace kerode
