// State and costate sweeps of Problem 4, in which the particles are the centers.
//
// There are L layers of s stages; stage i of layer l has index l s + i. Each sweep
// costs O(L s N^2 d) time and stores no kernel matrix.
#pragma once

#include "kerode/kernel.hpp"
#include "kerode/tableau.hpp"

namespace kerode {

struct StateSweep {
  Stack states;     // (L s + 1, N, d): the particles at each stage, then at time 1
  Vector energies;  // (L s): beta^T K beta at each stage
};

// (2.64). steps (L); x (N, d); weights (L s, N, d).
StateSweep state_sweep(const Kernel& kernel, const Tableau& tableau, VectorView steps,
                       MatrixView x, StackView weights);

struct CostateSweep {
  Stack nodes;    // (L + 1, N, d): p_l
  Stack stages;   // (L s, N, d): p_li, which is p_{l+1} for Euler's method
  Stack ascents;  // (L s, N, d): K (p_li - gamma beta_li)
};

// The symplectic partitioned adjoint of Proposition 2.1.8, run back from p_L. With
// g_i the gradient in z of (p_li - gamma beta_li / 2)^T K beta_li at stage i,
//
//   p_li = p_{l+1} + h sum_{j > i} (b_j a_ji / b_i) g_j
//   p_l  = p_{l+1} + h sum_i b_i g_i
//
// The objective's gradient in beta_li is then -h b_i times the ascent, exactly.
CostateSweep costate_sweep(const Kernel& kernel, const Tableau& tableau,
                           VectorView steps, StackView states, StackView weights,
                           MatrixView final_costate, double gamma);

// K[states_k] weights_k for every k below the depth of `weights`.
Stack stage_velocities(const Kernel& kernel, StackView states, StackView weights);

}  // namespace kerode
