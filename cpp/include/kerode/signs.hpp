// A Gaussian process of which only signs are seen, by expectation propagation.
//
// The values g have covariance C = K + bias + slack I. Row i's likelihood is 1 where
// g_i has its sign and floor_i elsewhere, so a floor is the odds of a wrong label. Each
// likelihood is replaced by a site exp(shift g - precision g^2 / 2) that gives the same
// mean and variance (Rasmussen and Williams, 2006, section 3.6). With
//
//   S = (C + diag(1 / precision))^-1,   weights = shifts - S C shifts,
//
// the posterior mean is C weights, and the derivative of minus the log evidence in C is
// (S - weights weights^T) / 2. As in evidence.hpp, the gradient is taken in the points.
// O(N^2) for each site that changes; those far from the boundary never do.
//
// Departure: a floor can ask for a negative precision, which is held at 0.
#pragma once

#include "kerode/kernel.hpp"

namespace kerode {

struct Sites {
  Vector precisions, shifts;
};

struct SignEvidence {
  double value;  // Minus the log evidence.
  Sites sites;
  Vector weights;
  Vector margins;         // Each g's mean over its std, given the other rows' signs.
  Matrix point_gradient;  // (N, d)
  double slack_gradient;
};

// Goes on from `sites` until none moves its g by `tolerance` of a std.
SignEvidence sign_evidence(const Kernel& kernel, MatrixView z, VectorView signs,
                           VectorView floors, double bias, double slack, Sites sites,
                           double tolerance);

}  // namespace kerode
