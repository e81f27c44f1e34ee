// Velocity fields u(x) = sum_j K(x, c_j) w_j, evaluated without forming K.
//
// points are (M, d); centers and weights (N, d). Time is O(M N d), and O(M N d^2) for
// Jacobians; scratch memory is linear in M + N.
#pragma once

#include "kerode/kernel.hpp"

namespace kerode {

// u(points), (M, d). A scalar kernel takes weights of any width.
Matrix velocity(const Kernel& kernel, MatrixView points, MatrixView centers,
                MatrixView weights);

// Du(points), (M, d d): entry a d + b is d u_a / d x_b.
Matrix velocity_jacobian(const Kernel& kernel, MatrixView points, MatrixView centers,
                         MatrixView weights);

// Du(points_i)^T covectors_i, (M, d): the adjoint with the centers held still.
Matrix velocity_pullback(const Kernel& kernel, MatrixView points, MatrixView centers,
                         MatrixView weights, MatrixView covectors);

// The gradients of H = (p - gamma beta / 2)^T K[z] beta side by side, (N, 2 d): in z,
// which drives the costate in (3.15), then in beta, which is K (p - gamma beta).
//
// Point z_i appears in both row i and column i of K, hence two products. With q for
// the first factor of H,
//
//   dH / dz_i = sum_j (q_i . A beta_j + beta_i . A q_j) grad k(z_i, z_j)
Matrix hamiltonian_gradients(const Kernel& kernel, MatrixView z, MatrixView p,
                             MatrixView beta, double gamma);

// A stored field: the sum above, plus the derivative terms of (2.190) if it has
// moments.
struct Field {
  Matrix centers, weights;
  Matrix moments, directions;  // p and beta^2, (N, d); or both empty.

  void check(const Kernel& kernel, Index dimension) const;
  Matrix velocity(const Kernel& kernel, MatrixView points) const;
  Matrix jacobian(const Kernel& kernel, MatrixView points) const;
  Matrix pullback(const Kernel& kernel, MatrixView points, MatrixView covectors) const;
};

}  // namespace kerode
