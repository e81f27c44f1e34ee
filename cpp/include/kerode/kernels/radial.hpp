// Radial kernels k(x, x') = phi(s) with s = |x - x'|^2.
//
// A new one is a profile: a struct whose call gives phi, phi' and phi'' on a vector of
// s. Radial<Profile> inlines it into the loop over a tile, and the compiler drops the
// derivatives that a loop does not ask for. No operation stores an M x N matrix.
#pragma once

#include "kerode/kernels/scalar.hpp"
#include "kerode/tile.hpp"

namespace kerode {

struct Jet {
  Strip value, slope, curvature;
};

class RadialKernel : public ScalarKernel {
 public:
  // out[j] = the derivative of phi of this order at s[j]; `out` may be `s`.
  virtual void profile(int order, const Strip* s, Index count, Strip* out) const = 0;
  // Orders 0 and 1 for the price of one; either output may be `s`.
  virtual void value_and_slope(const Strip* s, Index count, Strip* value,
                               Strip* slope) const = 0;

  Vector diagonal(MatrixView points) const override;
  void add_gram(double scale, MatrixView points, MatrixView centers,
                const Coupling& coupling, bool upper,
                Eigen::Ref<Matrix> out) const override;
  Matrix sum(MatrixView points, MatrixView centers, MatrixView weights) const override;
  Matrix jacobian(MatrixView points, MatrixView centers,
                  MatrixView weights) const override;
  Matrix pullback(MatrixView points, MatrixView centers,
                  const Coupling& coupling) const override;
  Matrix pullback_and_sum(MatrixView z, const Coupling& coupling,
                          MatrixView weights) const override;
  Matrix dense_pullback(MatrixView z, MatrixView dense) const override;
  Matrix dipole_sum(MatrixView points, const Dipoles& dipoles) const override;
  Matrix dipole_jacobian(MatrixView points, const Dipoles& dipoles) const override;
  Derivatives derivatives(MatrixView points, MatrixView centers,
                          int order) const override;

 private:
  // One point's row of phi or a derivative, with the centers in the lanes.
  Vector profile_row(int order, const double* point, MatrixView centers) const;
};

template <class Profile>
class Radial final : public RadialKernel {
 public:
  explicit Radial(Profile profile) : profile_(profile) {}

  void profile(int order, const Strip* s, Index count, Strip* out) const override {
    const auto fill = [&, phi = profile_](auto pick) {
      for (Index j = 0; j < count; ++j) out[j] = pick(phi(s[j]));
    };
    if (order == 0) fill([](const Jet& jet) { return jet.value; });
    if (order == 1) fill([](const Jet& jet) { return jet.slope; });
    if (order == 2) fill([](const Jet& jet) { return jet.curvature; });
  }

  void value_and_slope(const Strip* s, Index count, Strip* value,
                       Strip* slope) const override {
    const Profile phi = profile_;
    for (Index j = 0; j < count; ++j) {
      const Jet jet = phi(s[j]);
      value[j] = jet.value;
      slope[j] = jet.slope;
    }
  }

 private:
  Profile profile_;
};

}  // namespace kerode
