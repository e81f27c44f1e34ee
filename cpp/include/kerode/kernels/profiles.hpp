// The radial profiles phi(s), s = |x - x'|^2, each with phi' and phi''.
#pragma once

#include "kerode/kernels/radial.hpp"

namespace kerode {

// exp(-rate s), (1.102)
struct Gaussian {
  double rate;

  Jet operator()(simd::Pack s) const {
    const simd::Pack k = simd::exp_minus(rate * s);
    return {k, -rate * k, rate * rate * k};
  }
};

// (1 + t + t^2 / 3) exp(-t) with t^2 = 10 rate s. As for the Gaussian, the length
// scale is 1 / sqrt(2 rate).
struct Matern52 {
  double rate;

  Jet operator()(simd::Pack s) const {
    const double c = 10 * rate;
    const simd::Pack square = simd::at_most(c * s, 1e6);  // Or infinity times zero.
    const simd::Pack t = simd::sqrt(square);
    const simd::Pack decay = simd::exp_minus(t);
    return {(1 + t + square * (1.0 / 3)) * decay, (-c / 6) * (1 + t) * decay,
            (c * c / 12) * decay};
  }
};

// 1 within `radius` of a center and 0 elsewhere: the nugget of (2.24) as the kernel of
// (2.25). The radius absorbs the rounding with which a stored model replays training.
struct Nugget {
  double radius;

  Jet operator()(simd::Pack s) const {
    const simd::Pack zero{};
    return {s <= radius * radius ? simd::broadcast(1) : zero, zero, zero};
  }
};

}  // namespace kerode
