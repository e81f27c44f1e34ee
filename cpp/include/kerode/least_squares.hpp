// The head's regression (2.27), and the Hessian of the loss with the head solved out.
#pragma once

#include "kerode/polynomials.hpp"
#include "kerode/types.hpp"

namespace kerode {

struct LeastSquares {
  Matrix coefficients;  // (m, q); the shortest solution where it is not unique
  Matrix residuals;     // V c - y, (N, q), unweighted
  Matrix factor;  // F, (m, rank): F F^T is the pseudo-inverse of V^T W V + ridge I
  double misfit;  // sum_i w_i |residual_i|^2 + ridge |c|^2; NaN for non-finite input
};

// By a complete orthogonal decomposition, never by the normal equations. O(N m^2).
//
// basis V (N, m); targets y (N, q); row_weights w (N).
LeastSquares least_squares(MatrixView basis, MatrixView targets, VectorView row_weights,
                           double ridge);

struct PolynomialFit {
  Matrix coefficients;  // (m, q)
  double loss;          // misfit / (2 sum_i w_i)
  Matrix downhill;      // Minus the loss's gradient in z, (N, d)
};

// All that a first-order step needs of a polynomial head, in one call.
PolynomialFit fit_polynomial(const PolynomialBasis& basis, MatrixView z,
                             MatrixView targets, VectorView row_weights, double ridge);

// blockdiag(blocks) - coupling coupling^T: the second term is what re-solving the head
// takes off the curvature.
//
// blocks (N, d, d); coupling (N d, r); returns (N d, N d).
Matrix projected_hessian(StackView blocks, MatrixView coupling);

}  // namespace kerode
