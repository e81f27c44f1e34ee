#include "kerode/gauss_newton.hpp"

#include <cmath>
#include <utility>

#include "kerode/checks.hpp"
#include "kerode/differences.hpp"
#include "kerode/least_squares.hpp"

namespace kerode {
namespace {

constexpr int kMaxHalvings = 20, kMaxCorrections = 2;

// The fields J^T alpha, with Theta alpha.
struct Direction {
  Vector alpha, image;
};

struct HeadSolution {
  Vector alpha, coefficients;
};

// Solves for many targets with one whitened basis.
class HeadSolver {
 public:
  HeadSolver(const Cholesky& factor, MatrixView basis, double ridge)
      : factor_(factor), white_(factor.whiten(basis)), ridge_(ridge) {}

  HeadSolution operator()(VectorView target) const {
    const Matrix white = factor_.whiten({target.data(), target.size(), 1});
    const LeastSquares fit =
        least_squares(white_, white, Vector(Vector::Ones(white.rows())), ridge_);
    return {-factor_.unwhiten(fit.residuals), fit.coefficients};
  }

 private:
  const Cholesky& factor_;
  Matrix white_;
  double ridge_;
};

struct Trial {
  double objective;
  Stack weights, paths;
  Vector residuals;
};

class LineSearch {
 public:
  LineSearch(const EulerFlow& flow, StackView covectors, const Cholesky& factor,
             const Readout& readout, const Penalty& penalty)
      : flow_(flow),
        covectors_(covectors),
        readout_(readout),
        penalty_(penalty),
        solver_(factor, readout.basis, readout.ridge),
        n_(covectors.rows),
        q_(covectors.depth / flow.steps.size()),
        pairs_(q_ * n_ - penalty.shift.size()),
        ju_(Vector::Zero(q_ * n_)),
        merit_(readout.misfit.loss + penalty.gamma * penalty.energy / 2) {
    for (Index l = 0; l < flow.steps.size(); ++l) {
      const Matrix motion = flow.centers[l + 1] - flow.centers[l];
      for (Index o = 0; o < q_; ++o)
        ju_.segment(o * n_, n_) +=
            covectors[l * q_ + o].cwiseProduct(motion).rowwise().sum();
    }
    ju_ = observe(ju_, pairs_);
    goal_ = toward(ju_ - readout.misfit.residuals + readout.fitted);
    last_residuals_ = -penalty.shift.cwiseProduct(goal_.alpha);
    gain_ = merit_ - penalty.gamma * goal_.alpha.dot(goal_.image - last_residuals_) / 2;
  }

  double merit() const { return merit_; }

  Trial at(double t) const {
    Direction added{t * goal_.alpha, t * goal_.image};
    const Vector promised = (1 - t) * readout_.misfit.residuals + t * last_residuals_;
    const double enough = merit_ - t * (2 - t) * gain_ / 2;
    Trial best = move(1 - t, added);
    for (int k = 0; k < kMaxCorrections; ++k) {
      if (!(best.objective > enough && std::isfinite(best.objective))) break;
      const Direction fix = toward(promised - best.residuals);
      added.alpha += fix.alpha;
      added.image += fix.image;
      Trial corrected = move(1 - t, added);
      if (!(corrected.objective < best.objective)) break;
      const double excess = best.objective - merit_;
      best = std::move(corrected);
      if (0 < excess && excess < 2 * (best.objective - merit_)) break;  // Too slow.
    }
    return best;
  }

 private:
  Direction toward(const Vector& target) const {
    auto [alpha, coefficients] = solver_(target);
    Vector image = target - readout_.basis.lazyProduct(coefficients) -
                   penalty_.shift.cwiseProduct(alpha);
    return {std::move(alpha), std::move(image)};
  }

  // The fields keep u + J^T alpha.
  Trial move(double keep, const Direction& added) const {
    const Index layers = flow_.steps.size();
    const Vector alpha = distribute(added.alpha, pairs_);
    Stack weights(layers, n_, covectors_.cols);
    for (Index l = 0; l < layers; ++l) {
      weights.slice(l) = keep * flow_.weights[l];
      for (Index o = 0; o < q_; ++o)
        weights.slice(l) +=
            alpha.segment(o * n_, n_).asDiagonal() * covectors_[l * q_ + o];
    }
    Stack paths = transport({flow_.kernel, flow_.steps, flow_.centers, weights},
                            flow_.centers[0]);
    Misfit misfit = readout_.refit(paths[layers]);
    require_shape("the refit's residuals", misfit.residuals, ju_.size());
    const double energy =
        keep * keep * penalty_.energy + added.alpha.dot(2 * keep * ju_ + added.image);
    return {misfit.loss + penalty_.gamma * energy / 2, std::move(weights),
            std::move(paths), std::move(misfit.residuals)};
  }

  const EulerFlow& flow_;
  StackView covectors_;
  const Readout& readout_;
  const Penalty& penalty_;
  HeadSolver solver_;
  Index n_, q_, pairs_;
  Vector ju_;
  double merit_, gain_ = 0;  // The objective now, and its predicted fall.
  Direction goal_;
  Vector last_residuals_;
};

}  // namespace

std::function<Misfit(MatrixView)> affine_refit(Matrix slope, Matrix y,
                                               Vector row_weights) {
  require(slope.cols() == y.cols(), "slope and y must have the same outputs");
  require_shape("row_weights", row_weights, y.rows());
  return [slope = std::move(slope), y = std::move(y),
          shares = Vector(row_weights / row_weights.sum())](MatrixView points) {
    require_shape("points", points, points.rows(), slope.rows());
    const Index n = y.rows(), pairs = points.rows() - n;
    require(pairs == 0 || y.cols() == 1, "only one output can have differences");
    Misfit out{0, Vector(y.size())};
    for (Index o = 0; o < y.cols(); ++o) {
      auto e = out.residuals.segment(o * n, n);
      e = observe(Vector(points.lazyProduct(slope.col(o))), pairs) - y.col(o);
      const auto own = shares.head(n - pairs);  // The constant cancels in a difference.
      e.head(n - pairs).array() -= own.dot(e.head(n - pairs)) / own.sum();
      out.loss += shares.dot(e.cwiseAbs2()) / 2;
    }
    return out;
  };
}

Linearised linearise(const EulerFlow& flow, StackView slopes, Index pairs) {
  Stack covectors = pull_back(flow, flow.centers, slopes);
  const Tangents rows{flow.centers, covectors};
  Matrix theta = tangent_gram(flow.kernel, flow.steps, rows, rows, true);
  return {std::move(covectors), observe_gram(std::move(theta), pairs)};
}

Vector solve_with_head(const Cholesky& factor, MatrixView basis, double ridge,
                       VectorView target) {
  return HeadSolver(factor, basis, ridge)(target).alpha;
}

Step gauss_newton_step(const EulerFlow& flow, StackView covectors, MatrixView theta,
                       const Readout& readout, const Penalty& penalty,
                       double first_length, double jitter, bool keeps_paths) {
  const Index layers = flow.steps.size(), n = flow.centers.rows, d = flow.centers.cols;
  require_shape("states", flow.centers, layers + 1, n, d);
  flow.check(flow.centers[0]);
  const Index q = covectors.depth / layers;
  require_shape("covectors", covectors, layers * q, n, d);
  require_shape("residuals", readout.misfit.residuals, penalty.shift.size());
  require_shape("fitted", readout.fitted, penalty.shift.size());

  const Cholesky factor(theta, penalty.shift);
  const LineSearch search(flow, covectors, factor, readout, penalty);
  for (int k = 0; k < kMaxHalvings; ++k) {
    const double t = std::ldexp(first_length, -k);
    const Trial trial = search.at(t);
    if (trial.objective < search.merit()) {
      const EulerFlow moved{flow.kernel, flow.steps, flow.centers, trial.weights};
      return {
          keeps_paths ? recenter(moved, jitter, trial.paths) : recenter(moved, jitter),
          t};
    }
  }
  return {{}, 0};
}

}  // namespace kerode
