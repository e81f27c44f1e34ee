// The vector exponential, which is half of the work in a kernel sum.
#pragma once

#include <initializer_list>

#include "kerode/simd.hpp"

namespace kerode::simd {

// Highest power first.
KERODE_INLINE Strip horner(const Strip& x, double leading, double next,
                           std::initializer_list<double> rest) {
  Strip sum = x * leading + next;
#pragma GCC unroll 16
  for (const double coefficient : rest) sum = sum * x + coefficient;
  return sum;
}

// exp(-rate x) for rate x >= 0, as 2^n 2^r with r small. NaN is kept.
//
// The error is under 3 ulp, after one rounding of the rate itself. The result is zero
// below 1e-100: products of smaller numbers turn subnormal, and some CPUs are then a
// hundred times slower. The series are Chebyshev fits of 2^r.
KERODE_INLINE Strip exp_minus(double rate, const Strip& x) {
  constexpr double kLog2E = 1.4426950408889634, kLowest = -332;
  // Adding the rounder leaves n in the low bits: in sixteenths, or as an exponent.
  constexpr double kRounder = kLanes == 8 ? 0x1.8p48 : 0x1.8p52 + 1023;
  const Strip exponent = x * (-kLog2E * rate), rounded = exponent + kRounder;
  const Strip n = rounded - kRounder, r = exponent - n;
#if defined(__AVX512F__)
  const Strip series = horner(r, 0.00015403723980749256, 0.0013333781576784268,
                              {0.009618129106919537, 0.0555041086566393,
                               0.24022650695910075, 0.6931471805599457, 1.0});
  const auto scale = [](Pack value, Pack bits, Pack power) -> Pack {
    // clang-format off
    const Pack low = {  // 2^(j / 16)
        1.0, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916,
        1.189207115002721, 1.241857812073484, 1.2968395546510096, 1.3542555469368927};
    const Pack high = {
        1.4142135623730951, 1.4768261459394993, 1.5422108254079407, 1.6104903319492543,
        1.681792830507429, 1.7562521603732995, 1.8340080864093424, 1.9152065613971474};
    // clang-format on
    const Pack fraction = _mm512_permutex2var_pd(low, _mm512_castpd_si512(bits), high);
    const __mmask8 kept = _mm512_cmp_pd_mask(power, broadcast(kLowest), _CMP_NLE_UQ);
    return _mm512_maskz_scalef_pd(kept, value * fraction, power);
  };
#else
  const Strip series =
      horner(r, 4.4549605981865186e-10, 7.072585949269223e-09,
             {1.0178062445845774e-07, 1.321544258792169e-06, 1.525273382983612e-05,
              0.0001540353044173605, 0.0013333558146416936, 0.009618129107606888,
              0.0555041086648216, 0.24022650695910097, 0.6931471805599453, 1.0});
  const auto scale = [](Pack value, Pack bits, Pack power) {
    using Bits = std::uint64_t __attribute__((vector_size(sizeof(Pack))));
    const Pack whole = reinterpret_cast<Pack>(reinterpret_cast<Bits>(bits) << 52);
    return power <= kLowest ? Pack{} : value * whole;
  };
#endif
  return map(scale, series, rounded, n);
}

}  // namespace kerode::simd
