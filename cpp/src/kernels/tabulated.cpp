// A radial profile that is a table of polynomials. profiles.hpp has the layout.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kerode/checks.hpp"
#include "kerode/kernels/profiles.hpp"
#include "kerode/kernels/radial.hpp"

namespace kerode {
namespace {

constexpr int kTerms = 8, kPerOctave = 32;

// A double's exponent and the first 5 bits of its mantissa number its piece.
constexpr int kBitsWithinPiece = 52 - 5;
constexpr std::uint64_t kPieceOfOne = std::uint64_t{1023} * kPerOctave;

using PackBits = std::uint64_t __attribute__((vector_size(sizeof(simd::Pack))));

class Tabulated {
 public:
  Tabulated(double unit, MatrixView pieces)
      : owner_(std::make_shared<const Matrix>(pieces)),
        table_(owner_->data()),
        last_(pieces.rows() - 1),
        per_unit_(1 / unit),
        end_(std::ldexp(1 + static_cast<double>(last_ % kPerOctave) / kPerOctave,
                        static_cast<int>(last_ / kPerOctave))) {}

  KERODE_INLINE Jet operator()(const Strip& s) const {
    const Strip u = at_most(s * per_unit_ + 1, end_);
    Jet jet;
    for (int p = 0; p < simd::kPacks; ++p) {
      const PackBits piece = reinterpret_cast<PackBits>(u.pack[p]) >> kBitsWithinPiece;
      const PackBits middle = (2 * piece + 1) << (kBitsWithinPiece - 1);
      const simd::Pack t = u.pack[p] - reinterpret_cast<simd::Pack>(middle);
      simd::Pack c[kTerms];
      load(piece - kPieceOfOne, c);
      // Horner's rule, for the polynomial and its first two Taylor coefficients.
      simd::Pack value = c[7] * t + c[6], slope = c[7], half_curvature{};
#pragma GCC unroll 8
      for (int k = kTerms - 3; k >= 0; --k) {
        half_curvature = half_curvature * t + slope;
        slope = slope * t + value;
        value = value * t + c[k];
      }
      jet.value.pack[p] = value;
      jet.slope.pack[p] = per_unit_ * slope;
      jet.curvature.pack[p] = (2 * per_unit_ * per_unit_) * half_curvature;
    }
    return jet;
  }

 private:
  // c[k] = coefficient k of each lane's piece. Whole rows are loaded and transposed,
  // which takes fewer loads than a gather. NaN reads the last row, and stays NaN.
  KERODE_INLINE void load(PackBits rows, simd::Pack* c) const {
#pragma GCC unroll 8
    for (int k = 0; k < kTerms; k += simd::kLanes) {
#pragma GCC unroll 8
      for (int lane = 0; lane < simd::kLanes; ++lane) {
        const std::uint64_t row = std::min<std::uint64_t>(rows[lane], last_);
        simd::Pack part;
        std::memcpy(&part, table_ + row * kTerms + k, sizeof(part));
        c[k + lane] = part;
      }
      simd::transpose(c + k);
    }
  }

  std::shared_ptr<const Matrix> owner_;  // Every loop copies its profile.
  const double* table_;
  std::uint64_t last_;
  double per_unit_, end_;
};

}  // namespace

std::shared_ptr<ScalarKernel> tabulated(double unit, MatrixView pieces) {
  require(unit > 0 && pieces.rows() > 0, "a table needs a unit and a piece");
  require_shape("pieces", pieces, pieces.rows(), kTerms);
  return std::make_shared<Radial<Tabulated>>(Tabulated(unit, pieces));
}

}  // namespace kerode
