// Euler flows with their centers held still, and their tangent kernel.
//
// With z_{l+1} = z_l + h_l u_l(z_l), a change du of the fields moves output o of row i
// by sum_l h_l a_loi . du_l(z_li), where a_lo is the head's gradient pulled back to
// z_{l+1}. Measuring du by sum_l h_l |du_l|^2 gives the tangent kernel
//
//   Theta(o i, o' j) = sum_l h_l a_loi^T K(z_li, z_lj) a_lo'j
//
// Outputs are the slow index of Theta. Covectors are stacked as (L q, N, d).
#pragma once

#include <optional>

#include "kerode/kernel.hpp"
#include "kerode/sweeps.hpp"

namespace kerode {

// Euler layers in one array: steps (L); weights (L, M, d); centers at least as deep.
struct EulerFlow {
  const Kernel& kernel;
  VectorView steps;
  StackView centers, weights;

  void check(MatrixView points) const;
};

// The paths of `x`, (L + 1, N, d).
Stack transport(const EulerFlow& flow, MatrixView x);

// The covectors along `states`, from the head's gradients `slopes`, (q, N, d).
Stack pull_back(const EulerFlow& flow, StackView states, StackView slopes);

// Some rows' paths, (L + 1, N, d), and covectors.
struct Tangents {
  StackView states, covectors;
};

// Theta between two sets of rows, (q M, q N). With `upper` they must be the same set,
// and entries below the diagonal are unspecified. O(L q^2 M N d).
Matrix tangent_gram(const Kernel& kernel, VectorView steps, Tangents rows,
                    Tangents columns, bool upper);

// The diagonal of Theta, (q N).
Vector tangent_diagonal(const Kernel& kernel, VectorView steps, Tangents rows);

struct Recentered {
  StateSweep sweep;
  Stack weights;
};

// Moves each layer's centers to where its own particles now pass, keeping its field.
//
// The particles start at the first layer's centers. With u the old field on them, the
// new weights solve (K + e I) new = u + e old, e = jitter mean(diag K). Shrinking
// towards the old weights, not zero, changes nothing once the particles are at rest.
// One Cholesky factorisation for each layer but the first.
//
// Given the particles' `paths` under the old fields, it spares a sum over pairs for
// each layer. They are then taken for the new paths, which e makes about 1e-7
// different.
Recentered recenter(const EulerFlow& flow, double jitter,
                    std::optional<StackView> paths = {});

}  // namespace kerode
