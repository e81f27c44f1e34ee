// What a scalar kernel k(x, x') must provide. Everything else in the core is built
// from these operations, so a new kernel reaches every solver through them.
//
// Below, x_i are the M points and c_j the N centers, all of dimension d; grad is the
// gradient in k's first argument. Callers check shapes.
#pragma once

#include "kerode/types.hpp"

namespace kerode {

// Dense derivatives on all pairs; pair (i, j) is row i N + j.
struct Derivatives {
  Matrix value;   // (M, N)
  Matrix first;   // (M N, d): d k / d x_a
  Matrix second;  // (M N, d d): d^2 k / d x_a d x_b. Empty at order 1.
  Matrix mixed;   // (M N, d d): d^2 k / d x_a d c_b. Empty at order 1.
};

// Factors that weigh the pair (i, j) by left_i . right_j; by 1 when they are empty.
struct Coupling {
  MatrixView left = no_matrix();
  MatrixView right = no_matrix();

  bool empty() const { return left.cols() == 0; }
};

// The derivative terms of a Riemannian Newton layer (2.190).
struct Dipoles {
  MatrixView centers, moments, directions;
};

class ScalarKernel {
 public:
  virtual ~ScalarKernel() = default;

  virtual bool accepts(Index /*dimension*/) const { return true; }

  // k(x_i, x_i)
  virtual Vector diagonal(MatrixView points) const = 0;

  // out_ij += scale k(x_i, c_j) coupling_ij. With `upper`, entries below the diagonal
  // may be skipped.
  virtual void add_gram(double scale, MatrixView points, MatrixView centers,
                        const Coupling& coupling, bool upper,
                        Eigen::Ref<Matrix> out) const = 0;

  // sum_j k(x_i, c_j) w_j, (M, width)
  virtual Matrix sum(MatrixView points, MatrixView centers,
                     MatrixView weights) const = 0;

  // sum_j w_j grad k(x_i, c_j)^T, (M, width d)
  virtual Matrix jacobian(MatrixView points, MatrixView centers,
                          MatrixView weights) const = 0;

  // sum_j coupling_ij grad k(x_i, c_j), (M, d)
  virtual Matrix pullback(MatrixView points, MatrixView centers,
                          const Coupling& coupling) const = 0;

  // `pullback` and `sum` side by side on one set of points, (N, d + width), for a
  // coupling that weighs (j, i) as (i, j). A kernel overrides this if they share work.
  virtual Matrix pullback_and_sum(MatrixView z, const Coupling& coupling,
                                  MatrixView weights) const {
    Matrix both(z.rows(), z.cols() + weights.cols());
    both << pullback(z, z, coupling), sum(z, z, weights);
    return both;
  }

  // sum_j dense_ij grad k(z_i, z_j) for a symmetric `dense`, (N, d)
  virtual Matrix dense_pullback(MatrixView z, MatrixView dense) const = 0;

  // sum_j moment_j (direction_j . d k(x_i, c_j) / d c_j), (M, d), and its Jacobian
  virtual Matrix dipole_sum(MatrixView points, const Dipoles& dipoles) const = 0;
  virtual Matrix dipole_jacobian(MatrixView points, const Dipoles& dipoles) const = 0;

  virtual Derivatives derivatives(MatrixView points, MatrixView centers,
                                  int order) const = 0;
};

}  // namespace kerode
