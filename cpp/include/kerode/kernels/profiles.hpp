// The radial kernels. profiles.cpp has their formulas.
#pragma once

#include <memory>

#include "kerode/kernels/scalar.hpp"

namespace kerode {

// The length scale of both is 1 / sqrt(2 rate).
std::shared_ptr<ScalarKernel> gaussian(double rate);
std::shared_ptr<ScalarKernel> matern52(double rate);

// 1 within `radius` of a center and 0 elsewhere: the nugget of (2.24) as the kernel of
// (2.25). The radius absorbs the rounding with which a stored model replays training.
std::shared_ptr<ScalarKernel> nugget(double radius);

// Any profile, as polynomials of degree 7 in u = 1 + s / unit. Each octave of u is cut
// into 32 equal pieces, and a row holds a piece's Taylor coefficients at its middle.
// From the start of the last piece on, u counts as constant.
std::shared_ptr<ScalarKernel> tabulated(double unit, MatrixView pieces);

}  // namespace kerode
