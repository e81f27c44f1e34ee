// The evidence of a Gaussian process with covariance amplitude (K + diag(noise)).
//
// The amplitude and a constant mean are solved for. With C = K + diag(noise), r the
// targets less their generalised least-squares mean and S = r^T C^-1 r + extra_misfit,
//
//   value = (count / 2) log(S / count) + log det C / 2
//
// is minus the log evidence, up to a constant. Merged replicates enter through `count`
// and `extra_misfit`. The gradient is taken in the points, so that the chain rule gives
// it for length scales or any other map of the inputs. O(N^3).
#pragma once

#include "kerode/kernel.hpp"

namespace kerode {

struct Evidence {
  double value;
  double misfit;          // S
  Matrix point_gradient;  // (N, d)
  Vector noise_gradient;  // (N)
};

Evidence gp_evidence(const Kernel& kernel, MatrixView z, VectorView y, VectorView noise,
                     double count, double extra_misfit);

}  // namespace kerode
