// One machine vector of doubles, and the functions that kernels need on it.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace kerode::simd {

#if defined(__AVX512F__)
constexpr int kLanes = 8;
#elif defined(__AVX__)
constexpr int kLanes = 4;
#else
constexpr int kLanes = 2;
#endif

using Pack = double __attribute__((vector_size(8 * kLanes), may_alias));
using Bits = std::uint64_t __attribute__((vector_size(8 * kLanes)));

inline Pack broadcast(double value) { return value - Pack{}; }

// NaN stays NaN: each instruction returns its second operand when one is NaN.
inline Pack at_most(Pack x, double bound) {
#if defined(__AVX512F__)
  return _mm512_maskz_min_pd(0xFF, broadcast(bound), x);
#elif defined(__AVX__)
  return _mm256_min_pd(broadcast(bound), x);
#else
  return x > bound ? broadcast(bound) : x;
#endif
}

inline Pack sqrt(Pack x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_pd(0xFF, x);
#elif defined(__AVX__)
  return _mm256_sqrt_pd(x);
#else
  return Pack{std::sqrt(x[0]), std::sqrt(x[1])};
#endif
}

// exp(-x) for x >= 0, to about 2 ulp. NaN is kept. The series are Chebyshev fits.
//
// The result is zero from x = 230 on, where it would be below 1e-100: products of
// smaller numbers turn subnormal, and some CPUs are then a hundred times slower.
inline Pack exp_minus(Pack x) {
  constexpr double kCutoff = 230;
  constexpr double kLog2E = 1.4426950408889634;
  constexpr double kLn2High = 0x1.62e42fee00000p-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
#if defined(__AVX512F__)
  // -x = n ln 2 + r with n a multiple of 1/16; two registers hold 2^(j/16).
  constexpr double kRounder = 0x1.8p48;
  const Pack low = {1.0,
                    1.0442737824274138,
                    1.0905077326652577,
                    1.1387886347566916,
                    1.189207115002721,
                    1.241857812073484,
                    1.2968395546510096,
                    1.3542555469368927};
  const Pack high = {1.4142135623730951, 1.4768261459394993, 1.5422108254079407,
                     1.6104903319492543, 1.681792830507429,  1.7562521603732995,
                     1.8340080864093424, 1.9152065613971474};
  const Pack shifted = kRounder - x * kLog2E;
  const Pack n = shifted - kRounder;
  const Pack r = (n * -kLn2High - x) - n * kLn2Low;
  Pack series = broadcast(0.0013889063440655327);
  for (const double c :
       {0.008333472974951229, 0.041666666663595475, 0.16666666664209706,
        0.5000000000000001, 1.0000000000000007, 1.0})
    series = series * r + c;
  const Pack power = _mm512_permutex2var_pd(low, _mm512_castpd_si512(shifted), high);
  const __mmask8 in_range = _mm512_cmp_pd_mask(x, broadcast(kCutoff), _CMP_NGE_UQ);
  return _mm512_maskz_scalef_pd(in_range, power * series, n);
#else
  // -x = n ln 2 + r with n whole; the rounder leaves n's exponent in the low bits.
  constexpr double kRounder = 0x1.8p52 + 1023;
  const Pack shifted = kRounder - x * kLog2E;
  const Pack n = shifted - kRounder;
  const Pack r = (n * -kLn2High - x) - n * kLn2Low;
  Pack series = broadcast(2.510520637395701e-08);
  for (const double c :
       {2.7626357241447223e-07, 2.7557255425746435e-06, 2.4801504346997686e-05,
        0.00019841269874800493, 0.0013888888932488599, 0.008333333333326141,
        0.04166666666657314, 0.1666666666666667, 0.5000000000000006, 1.0, 1.0})
    series = series * r + c;
  const Pack power = reinterpret_cast<Pack>(reinterpret_cast<Bits>(shifted) << 52);
  return x >= kCutoff ? Pack{} : power * series;
#endif
}

// Exchanges the odd blocks of `Width` lanes in `a` with the even ones in `b`.
template <int Width, std::size_t... Lane>
inline void swap_blocks(Pack& a, Pack& b, std::index_sequence<Lane...> /*lanes*/) {
  const Pack even =
      __builtin_shufflevector(a, b, ((Lane & Width) ? kLanes + Lane - Width : Lane)...);
  b = __builtin_shufflevector(a, b, ((Lane & Width) ? kLanes + Lane : Lane + Width)...);
  a = even;
}

// Transposes the kLanes x kLanes matrix whose rows are `rows`.
template <int Width = kLanes / 2>
inline void transpose(Pack* rows) {
  for (int i = 0; i < kLanes; ++i) {
    if ((i & Width) == 0)
      swap_blocks<Width>(rows[i], rows[i + Width], std::make_index_sequence<kLanes>{});
  }
  if constexpr (Width > 1) transpose<Width / 2>(rows);
}

}  // namespace kerode::simd
