// An explicit Runge-Kutta method, as in Problem 4.
#pragma once

#include "kerode/checks.hpp"

namespace kerode {

struct Tableau {
  Matrix a;  // (s, s); only the part below the diagonal is read.
  Vector b;  // (s)

  Tableau(MatrixView a, VectorView b) : a(a), b(b) {
    require(b.size() > 0, "a tableau needs at least one stage");
    require_shape("the tableau's a", a, b.size(), b.size());
  }

  Index stages() const { return b.size(); }

  // One step from z, where slope(i, point) is the velocity of stage i (2.63).
  template <class Slope>
  Matrix advance(MatrixView z, double step, const Slope& slope) const {
    if (stages() == 1) return z + (step * b[0]) * slope(0, z);
    Stack slopes(stages(), z.rows(), z.cols());
    Matrix next = z;
    for (Index i = 0; i < stages(); ++i) {
      Matrix point = z;
      for (Index j = 0; j < i; ++j) point += (step * a(i, j)) * slopes[j];
      slopes.slice(i) = slope(i, point);
      next += (step * b[i]) * slopes[i];
    }
    return next;
  }
};

}  // namespace kerode
