// The soft maximisation of the Hamiltonian in Algorithm 3.1.1.
#pragma once

#include "kerode/kernel.hpp"

namespace kerode {

// Solves (I + stiffness K[states_k]) x_k = b_k at each stage k of b, in parallel.
// O(N^3) time a stage for a scalar kernel, and O(N^3 d^3) for another.
Stack solve_stages(const Kernel& kernel, StackView states, StackView b,
                   double stiffness);

}  // namespace kerode
