// The radial profiles phi(s), s = |x - x'|^2, each with phi' and phi''.
#include "kerode/kernels/profiles.hpp"

#include "kerode/exp.hpp"
#include "kerode/kernels/radial.hpp"

namespace kerode {
namespace {

// exp(-rate s), (1.102)
struct Gaussian {
  double rate;

  KERODE_INLINE Jet operator()(const Strip& s) const {
    const Strip k = exp_minus(rate, s);
    return {k, -rate * k, rate * rate * k};
  }
};

// (1 + t + t^2 / 3) exp(-t) with t^2 = 10 rate s
struct Matern52 {
  double rate;

  KERODE_INLINE Jet operator()(const Strip& s) const {
    const double c = 10 * rate;
    const Strip square = at_most(c * s, 1e6);  // Or infinity times zero.
    const Strip t = sqrt(square), decay = exp_minus(1, t);
    return {(1 + t + square * (1.0 / 3)) * decay, (-c / 6) * (1 + t) * decay,
            (c * c / 12) * decay};
  }
};

struct Nugget {
  double radius;

  KERODE_INLINE Jet operator()(const Strip& s) const {
    const auto within = [](simd::Pack x, simd::Pack bound) {
      return x <= bound ? simd::broadcast(1) : simd::Pack{};
    };
    return {map(within, s, radius * radius), {}, {}};
  }
};

}  // namespace

std::shared_ptr<ScalarKernel> gaussian(double rate) {
  return std::make_shared<Radial<Gaussian>>(Gaussian{rate});
}

std::shared_ptr<ScalarKernel> matern52(double rate) {
  return std::make_shared<Radial<Matern52>>(Matern52{rate});
}

std::shared_ptr<ScalarKernel> nugget(double radius) {
  return std::make_shared<Radial<Nugget>>(Nugget{radius});
}

}  // namespace kerode
