// Machine vectors of doubles, and the arithmetic that kernels need on them.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#ifdef KERODE_SHARED_BY_ALL_CPUS
#error "A file that uses machine vectors belongs in vector_sources, in CMakeLists.txt."
#endif

#define KERODE_INLINE [[gnu::always_inline]] inline

namespace kerode::simd {

#if defined(__AVX512F__)
constexpr int kLanes = 8;
#elif defined(__AVX__)
constexpr int kLanes = 4;
#else
constexpr int kLanes = 2;
#endif
constexpr int kPacks = 4;

using Pack = double __attribute__((vector_size(8 * kLanes), may_alias));

inline Pack broadcast(double value) { return value - Pack{}; }

// Or GCC loads the value again for each use, and a loop then waits on its loads.
KERODE_INLINE Pack in_register(Pack value) {
#if defined(__AVX__)
  asm("" : "+v"(value));
#endif
  return value;
}

// Several vectors in lockstep. Each operation on a Strip issues independent
// instructions, which hides their latency even in a long chain such as exp's.
struct Strip {
  Pack pack[kPacks];

  double* lanes() { return reinterpret_cast<double*>(pack); }
  const double* lanes() const { return reinterpret_cast<const double*>(pack); }
};

KERODE_INLINE Pack pack_of(const Strip& strip, int p) { return strip.pack[p]; }
KERODE_INLINE Pack pack_of(double value, int /*p*/) { return broadcast(value); }

// Applies a function of packs to strips and numbers.
template <class Function, class... Operands>
KERODE_INLINE Strip map(const Function& function, const Operands&... operands) {
  Strip out;
  for (int p = 0; p < kPacks; ++p) out.pack[p] = function(pack_of(operands, p)...);
  return out;
}

template <class A, class B>
using StripIfEither =
    std::enable_if_t<std::is_same_v<A, Strip> || std::is_same_v<B, Strip>, Strip>;

template <class A, class B>
KERODE_INLINE StripIfEither<A, B> operator+(const A& a, const B& b) {
  return map([](Pack x, Pack y) { return x + y; }, a, b);
}
template <class A, class B>
KERODE_INLINE StripIfEither<A, B> operator-(const A& a, const B& b) {
  return map([](Pack x, Pack y) { return x - y; }, a, b);
}
template <class A, class B>
KERODE_INLINE StripIfEither<A, B> operator*(const A& a, const B& b) {
  return map([](Pack x, Pack y) { return x * y; }, a, b);
}

// NaN stays NaN.
KERODE_INLINE Strip at_most(const Strip& strip, double bound) {
  return map([](Pack x, Pack most) { return most < x ? most : x; }, strip, bound);
}

KERODE_INLINE Strip sqrt(const Strip& strip) {
  const auto root = [](Pack x) -> Pack {
#if defined(__AVX512F__)
    return _mm512_maskz_sqrt_pd(0xFF, x);
#elif defined(__AVX__)
    return _mm256_sqrt_pd(x);
#else
    return Pack{std::sqrt(x[0]), std::sqrt(x[1])};
#endif
  };
  return map(root, strip);
}

// The chosen lanes of `a` and `b` laid end to end.
template <std::int64_t... Lane>
KERODE_INLINE Pack shuffle(Pack a, Pack b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, Lane...);
#else  // GCC has Clang's form only from version 12.
  using Choice = std::int64_t __attribute__((vector_size(sizeof(Pack))));
  return __builtin_shuffle(a, b, Choice{Lane...});
#endif
}

// Exchanges the odd blocks of `Width` lanes in `a` with the even ones in `b`.
template <int Width, std::size_t... Lane>
inline void swap_blocks(Pack& a, Pack& b, std::index_sequence<Lane...> /*lanes*/) {
  const Pack even = shuffle<((Lane & Width) ? kLanes + Lane - Width : Lane)...>(a, b);
  b = shuffle<((Lane & Width) ? kLanes + Lane : Lane + Width)...>(a, b);
  a = even;
}

// Transposes the kLanes x kLanes matrix whose rows are `rows`.
template <int Width = kLanes / 2>
KERODE_INLINE void transpose(Pack* rows) {
  for (int i = 0; i < kLanes; ++i) {
    if ((i & Width) == 0)
      swap_blocks<Width>(rows[i], rows[i + Width], std::make_index_sequence<kLanes>{});
  }
  if constexpr (Width > 1) transpose<Width / 2>(rows);
}

}  // namespace kerode::simd
