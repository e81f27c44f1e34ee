// One Gauss-Newton step on the control problem; tangent.hpp defines Theta and a.
//
// With shift = N gamma / w and J u = sum_l h_l a_l . u_l(z_l), the linearised problem
// is solved by the fields with weights alpha a_l, where
//
//   (Theta + shift) alpha + V dc = J u - e
//
// for residuals e and the head's basis V. Vectors over rows and outputs are flat, with
// the output as the slow index.
//
// With fewer observations than particles, the last are differences, as in
// differences.hpp. Theta, J and V are then those of the observations.
#pragma once

#include <functional>

#include "kerode/cholesky.hpp"
#include "kerode/tangent.hpp"

namespace kerode {

struct Misfit {
  double loss;
  Vector residuals;
};

// The head at one iterate, and how to fit it again to other points.
struct Readout {
  Matrix basis;   // V, (q N, q m)
  Vector fitted;  // V c
  double ridge;   // On c, over N gamma.
  Misfit misfit;
  std::function<Misfit(MatrixView points)> refit;
};

// The refit of points * slope + a constant for each output. slope (d, q); y (N, q).
std::function<Misfit(MatrixView)> affine_refit(Matrix slope, Matrix y,
                                               Vector row_weights);

struct Linearised {
  Stack covectors;
  Matrix theta;  // Its upper triangle.
};

// Around a flow whose centers are its own particles, (L + 1, N, d).
Linearised linearise(const EulerFlow& flow, StackView slopes, Index pairs);

// alpha for the right-hand side `target`, with c by generalised least squares.
// `factor` is that of Theta + shift.
Vector solve_with_head(const Cholesky& factor, MatrixView basis, double ridge,
                       VectorView target);

struct Penalty {
  double gamma;
  double energy;     // Of the present fields.
  VectorView shift;  // (q N)
};

struct Step {
  Recentered moved;
  double length;  // 0, with nothing moved, if no step lowers the objective.
};

// Moves towards the linearised optimum with the centers still, halving the step from
// `first_length` until the objective falls; then re-centers.
//
// For small gamma the objective is a narrow, curved valley, and a straight step soon
// climbs its wall. So a trial that falls short is pulled back to the predictions that
// the linearisation promised, which needs no new factorisation.
// With `keeps_paths`, re-centering is given the paths of the accepted trial.
Step gauss_newton_step(const EulerFlow& flow, StackView covectors, MatrixView theta,
                       const Readout& readout, const Penalty& penalty,
                       double first_length, double jitter, bool keeps_paths);

}  // namespace kerode
