// Products of one-dimensional polynomials: the basis of heads and of feature maps.
#pragma once

#include <cstdint>

#include "kerode/types.hpp"

namespace kerode {

class PolynomialBasis {
 public:
  enum class Family : std::uint8_t {
    kMonomial,
    kLegendre,  // Orthonormal for the uniform distribution on [-1, 1].
  };

  // Function j is the product over axes a of P_e((z_a - center_a) / half_width_a),
  // with e = exponents(j, a).
  PolynomialBasis(Family family, MatrixView exponents, VectorView center,
                  VectorView half_width);

  Index size() const { return exponents_.rows(); }
  Index dimension() const { return exponents_.cols(); }

  // The derivatives of this order (0, 1 or 2) of every function, (N, d^order size):
  // the function's index runs fastest.
  Matrix evaluate(MatrixView z, int order) const;

 private:
  // Row r: the derivative of order r of each degree, along one axis.
  void tabulate(double coordinate, Index axis, int order,
                Eigen::Map<Matrix> table) const;

  Family family_;
  Eigen::MatrixXi exponents_;
  Vector center_, half_width_, norms_;
};

}  // namespace kerode
