// Evaluates a Gaussian kernel's field at one point, and checks it against the formula.
#include <cmath>
#include <iostream>

#include "kerode/field.hpp"
#include "kerode/kernels/profiles.hpp"

int main() {
  using kerode::Matrix;

  kerode::Term term;
  term.scalar = kerode::gaussian(5.0);
  const kerode::Kernel kernel({term});
  const Matrix point{{0.3, 0.4}}, center{{0.0, 0.0}}, weight{{1.0, 2.0}};

  const Matrix velocity = kerode::velocity(kernel, point, center, weight);

  std::cout << velocity << '\n';
  return velocity.isApprox(std::exp(-5.0 * 0.25) * weight) ? 0 : 1;
}
