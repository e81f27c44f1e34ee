// The damped Newton system (3.19), solved by blocks. With n = N d and b = p / gamma:
//
//   dz_0 - rho_b db_0 = -fz_0
//   dz_{l+1} - a dz_l - (g + rho_b) db_{l+1} = -fz_{l+1}
//   db_l - a^T db_{l+1} - (q - rho_z) dz_l = -fb_l
//   db_L + (curvature + rho_z) dz_L = -fb_L
//
// This is a chain of L + 2 intervals: the initial condition, the layers and the loss.
// Eliminating the node between intervals 1 and 2 merges them; W = (I - g1 q2)^-1:
//
//   a = a2 W a1,     g = g2 + a2 W g1 a2^T,     q = q1 + a1^T q2 W a1
//
// An interval that reaches the chain's end needs only q, and merging layers into it is
// the Riccati recursion, 8 n^3 flops a layer. One that reaches the start needs only g,
// at the same price. So two threads sweep from both ends with no extra work. Further
// threads merge inner segments in full, at twice the price, and get half the layers.
#pragma once

#include <vector>

#include "kerode/dense.hpp"
#include "kerode/shooting.hpp"

namespace kerode {

struct ShootingStep {
  Stack states, costates;  // dz and db, (L + 1, N, d)
};

// Keeps its 5 to 7 L n^2 numbers from one Newton step to the next.
class ShootingJacobian {
 public:
  // Assembles the blocks, in parallel over layers. steps (L); z, b (L + 1, N, d);
  // curvature (n, n) is the loss's Hessian over gamma.
  void linearise(const Kernel& kernel, VectorView steps, StackView z, StackView b,
                 MatrixView curvature, double rho_z, double rho_b);

  // Factors the whole system in this many parallel segments; 0 suits the threads.
  void factor(Index segments);

  // Factors only the local problems of Algorithm 3.1.3, in parallel: the nodes in
  // `cuts`, which rise from 0 to L, are held still and their equations left out.
  void factor_between(const std::vector<Index>& cuts);

  // The step for the residuals fz, fb (L + 1, N, d). Each round of iterative
  // refinement costs O(L n^2), like the solve. A singular system gives NaN.
  ShootingStep solve(StackView fz, StackView fb, int refinements);

 private:
  // Runs from node `start` to node `end`. A closed side takes no input, so the blocks
  // that would carry it are never computed. u and w are the constant terms of
  // dz_end and db_start.
  struct Interval : Response {
    Index start = 0, end = 0;
    bool open_start = true, open_end = true;
    Vector u, w;
  };
  struct Junction {
    const Interval *before = nullptr, *after = nullptr;
    Lu lu;  // of I - g1 q2
    Interval merged;
  };
  using Order = std::vector<Index>;  // Nodes, as they were eliminated.

  Index last_node() const { return static_cast<Index>(junctions_.size()) - 1; }
  void begin_factoring(Index segments);
  const Interval* merge(const Interval* before, const Interval* after, Order& order);
  const Interval* merge_run(Index first, Index last, Order& order);
  void substitute(const Matrix& fz, const Matrix& fb, Matrix& dz, Matrix& db);
  void merge_constants(Index node);
  void recover(Index node, Matrix& dz, Matrix& db) const;
  void add_product(const Matrix& dz, const Matrix& db, Matrix& fz, Matrix& fb) const;
  int threads(double flops_per_layer) const;

  Index points_ = 0, dimension_ = 0;
  std::vector<Interval> chain_;  // Interval e lies between nodes e - 1 and e.
  std::vector<Junction> junctions_;
  std::vector<Order> segment_orders_;
  Order joining_order_;
};

}  // namespace kerode
