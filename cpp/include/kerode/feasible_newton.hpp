// Newton's method on the control problem, with the dynamics always satisfied.
//
// The cost to go from node l is modelled by its slope s_l and curvature S_l, relative
// to the costate b and over gamma. With g = C C^T, R^T R = I + C^T S C, Y = R^-T C^T S
// and t = R^-T C^T s, all at node l + 1:
//
//   S_l = a^T (S - Y^T Y) a - q + rho I,     s_l = fb_l + a^T (s - Y^T t)
//
// R exists exactly when the damped model is convex. The new weights come from running
// the true dynamics under this feedback, so K is never inverted. See shooting.hpp for
// a, g and q. A trial takes O(L n^3) time and 4 L n^2 numbers, with n = N d.
#pragma once

#include <vector>

#include "kerode/shooting.hpp"
#include "kerode/sweeps.hpp"

namespace kerode {

struct FeasibleTrial {
  StateSweep sweep;
  Stack weights;    // (L, N, d)
  double decrease;  // of the objective over gamma, as the model predicts it
};

// Keeps its memory from one Newton step to the next.
class FeasibleNewton {
 public:
  // z (L + 1, N, d) is the path of the weights b_1..b_L; fb (L + 1, N, d) is the
  // costates' residual, and curvature (n, n) the loss's Hessian over gamma.
  void linearise(const Kernel& kernel, VectorView steps, StackView z, StackView b,
                 StackView fb, MatrixView curvature);

  // Throws NotPositiveDefinite if rho is too small to make the model convex.
  FeasibleTrial trial(const Kernel& kernel, double rho);

 private:
  struct Stage {
    Response blocks;   // of the layer that ends at this node
    Matrix root;       // C^T, or its Kronecker factor
    Matrix z, b, fb;   // (N, d)
    Matrix curvature;  // S
    Matrix slope;      // s, (n, 1)
  };

  double sweep_back(double rho);

  Vector steps_;
  Matrix curvature_;
  std::vector<Stage> nodes_;
};

}  // namespace kerode
