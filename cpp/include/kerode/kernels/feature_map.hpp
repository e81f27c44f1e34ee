// Kernels with a finite feature map: k(x, x') = psi(x) . psi(x'), psi = mixing^T basis.
//
// The linear (1.90), polynomial and Christoffel-Darboux (1.96) kernels differ only in
// the basis and the mixing. Sums go through the features, so they cost O(M + N).
#pragma once

#include "kerode/kernels/scalar.hpp"
#include "kerode/polynomials.hpp"

namespace kerode {

class FeatureMapKernel final : public ScalarKernel {
 public:
  FeatureMapKernel(PolynomialBasis basis, MatrixView mixing);

  bool accepts(Index dimension) const override {
    return dimension == basis_.dimension();
  }
  Vector diagonal(MatrixView points) const override;
  void add_gram(double scale, MatrixView points, MatrixView centers,
                const Coupling& coupling, bool upper,
                Eigen::Ref<Matrix> out) const override;
  Matrix sum(MatrixView points, MatrixView centers, MatrixView weights) const override;
  Matrix jacobian(MatrixView points, MatrixView centers,
                  MatrixView weights) const override;
  Matrix pullback(MatrixView points, MatrixView centers,
                  const Coupling& coupling) const override;
  Matrix dense_pullback(MatrixView z, MatrixView dense) const override;
  Matrix dipole_sum(MatrixView points, const Dipoles& dipoles) const override;
  Matrix dipole_jacobian(MatrixView points, const Dipoles& dipoles) const override;
  Derivatives derivatives(MatrixView points, MatrixView centers,
                          int order) const override;

 private:
  // The derivatives of psi of this order, (N d^order, features).
  Matrix features(MatrixView z, int order) const;
  // A field psi(x)^T C has coefficients C, (features, width).
  Matrix coefficients(MatrixView centers, MatrixView weights) const;
  Matrix coefficients(const Dipoles& dipoles) const;
  Matrix field_jacobian(MatrixView points, MatrixView coefficients) const;
  // Row i is the gradient at x_i of psi(x) . loads_i.
  Matrix loaded_gradient(MatrixView points, MatrixView loads) const;

  PolynomialBasis basis_;
  Matrix mixing_;
};

}  // namespace kerode
