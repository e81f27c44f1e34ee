#include "kerode/signs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "kerode/checks.hpp"
#include "kerode/cholesky.hpp"
#include "kerode/dense.hpp"
#include "kerode/gram.hpp"

namespace kerode {
namespace {

constexpr int kMostSweeps = 40;
constexpr int kUndampedSweeps = 8;  // Floors can make the sites cycle.
constexpr Index kDelay = 32;        // Rank-one changes that are applied as one product.
constexpr double kFarthest = 30;    // Stds on the wrong side; erfc underflows beyond.

struct Normal {
  double mean, variance;
};

bool are_close(Normal a, Normal b, double tolerance) {
  return std::abs(a.mean - b.mean) <= tolerance * std::sqrt(a.variance) &&
         std::abs(a.variance - b.variance) <= tolerance * a.variance;
}

// The cavity times the likelihood.
struct Tilted {
  Normal moments;
  double log_mass;
};

Tilted tilted(Normal cavity, double sign, double floor) {
  const double deviation = std::sqrt(cavity.variance);
  const double t = std::max(sign * cavity.mean / deviation, -kFarthest);
  const double mass = floor + (1 - floor) * std::erfc(-t / std::sqrt(2.0)) / 2;
  const double pull = (1 - floor) * std::exp(-t * t / 2) / std::sqrt(2 * M_PI) / mass;
  return {{cavity.mean + sign * pull * deviation,
           cavity.variance * std::min(1 - pull * (t + pull), 1.0)},
          std::log(mass)};
}

// The posterior of g under the sites, which it changes one at a time.
class Propagation {
 public:
  Propagation(const Matrix& prior, Sites start)
      : sites(std::move(start)), prior_(prior), held_(kDelay, prior.rows()) {
    factor();
  }

  // From scratch, which also drops the rounding that the changes have gathered.
  void factor() {
    active.clear();
    for (Index i = 0; i < prior_.rows(); ++i)
      if (sites.precisions[i] > 0) active.push_back(i);
    covariance_ = prior_;
    weights = sites.shifts;
    log_determinant = 0;
    if (!active.empty()) condition();
    means = prior_ * weights;
    variances_ = covariance_.diagonal();
    n_held_ = 0;
  }

  Normal cavity(Index i) const {
    const double variance = std::max(variances_[i], 1e-15);
    const double precision =
        std::max(1 / variance - sites.precisions[i], 1 / prior_(i, i));
    return {(means[i] / variance - sites.shifts[i]) / precision, 1 / precision};
  }

  // Whether the site was far enough from its best to be changed.
  bool update(Index i, double sign, double floor, double step, double tolerance) {
    const Normal without = cavity(i);
    Normal with = tilted(without, sign, floor).moments;
    if (are_close(with, {means[i], variances_[i]}, tolerance)) return false;
    if (are_close(with, without, tolerance / 2)) with = without;  // The site goes.
    const double precision = std::max(1 / with.variance - 1 / without.variance, 0.0);
    const double shift = with.mean / with.variance - without.mean / without.variance;
    change(i, step * (precision - sites.precisions[i]),
           step * (shift - sites.shifts[i]));
    return true;
  }

  Sites sites;
  std::vector<Index> active;  // The sites of positive precision.
  Matrix inverse;             // S on them.
  Vector weights, means;
  double log_determinant = 0;  // Of I + C diag(precisions).

 private:
  void condition() {
    const Matrix rows = prior_(active, Eigen::all), own = rows(Eigen::all, active);
    const Vector precisions = sites.precisions(active);
    const Vector noise = precisions.cwiseInverse();
    const Cholesky cholesky(own, noise);
    const Matrix white = cholesky.whiten(rows);
    covariance_ -= transposed_product(white, white);
    // Large shifts would cancel in shifts - S C shifts, so they enter as observations.
    weights(active).setZero();
    const Matrix seen = sites.shifts(active).cwiseProduct(noise) - rows * weights;
    weights(active) = cholesky.solve(seen).col(0);
    inverse = cholesky.inverse();
    log_determinant = cholesky.log_determinant() + precisions.array().log().sum();
  }

  void change(Index i, double precision, double shift) {
    auto row = held_.row(n_held_);
    row = covariance_.row(i);
    for (Index k = 0; k < n_held_; ++k) row -= gains_[k] * held_(k, i) * held_.row(k);
    const double share = 1 / (1 + precision * row[i]);
    means += share * (shift - precision * means[i]) * row.transpose();
    variances_ -= share * precision * row.transpose().cwiseAbs2();
    gains_[n_held_] = share * precision;
    sites.precisions[i] += precision;
    sites.shifts[i] += shift;
    if (++n_held_ < kDelay) return;
    const Matrix scaled = gains_.asDiagonal() * held_;
    covariance_ -= symmetric_product(scaled, held_);
    n_held_ = 0;
  }

  const Matrix& prior_;
  Matrix covariance_, held_;  // The covariance is still to lose gain_k held_k held_k^T.
  Vector variances_, gains_{kDelay};
  Index n_held_ = 0;
};

}  // namespace

SignEvidence sign_evidence(const Kernel& kernel, MatrixView z, VectorView signs,
                           VectorView floors, double bias, double slack, Sites sites,
                           double tolerance) {
  const Index n = z.rows();
  require(kernel.is_scalar(), "a Gaussian process needs a scalar kernel");
  require(n > 0, "z must not be empty");
  require_shape("signs", signs, n);
  require_shape("floors", floors, n);
  require_shape("precisions", sites.precisions, n);
  require_shape("shifts", sites.shifts, n);
  Matrix prior = gram(kernel, z, z).array() + bias;
  prior.diagonal().array() += slack;

  Propagation state(prior, std::move(sites));
  bool moved = true;
  for (int sweep = 0; moved && sweep < kMostSweeps; ++sweep) {
    const double step = sweep < kUndampedSweeps ? 1 : 0.5;
    moved = false;
    for (Index i = 0; i < n; ++i)
      moved |= state.update(i, signs[i], floors[i], step, tolerance);
  }
  state.factor();

  Vector margins(n);
  double value = state.log_determinant / 2;
  for (Index i = 0; i < n; ++i) {
    const auto [mean, variance] = state.cavity(i);
    margins[i] = mean / std::sqrt(variance);
    value -= tilted({mean, variance}, signs[i], floors[i]).log_mass +
             std::log1p(state.sites.precisions[i] * variance) / 2 -
             state.weights[i] * mean / 2;
  }
  Matrix sensitivity = -state.weights * state.weights.transpose();
  if (!state.active.empty()) sensitivity(state.active, state.active) += state.inverse;
  return {value,
          std::move(state.sites),
          std::move(state.weights),
          std::move(margins),
          kernel.total([&](const Term& term) -> Matrix {
            return term.scale * term.scalar->dense_pullback(z, sensitivity);
          }),
          sensitivity.trace() / 2};
}

}  // namespace kerode
