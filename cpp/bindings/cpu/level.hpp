// Which instructions this CPU has. The build asks too, to compile one module alone.
#pragma once

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace kerode::cpu {

#if defined(__x86_64__)
inline bool has_bits(unsigned leaf, unsigned wanted) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & wanted) == wanted;
}

// All that -march=x86-64-v3 may use, since a virtual CPU can lack any one feature. The
// builtin also asks whether the system saves the wide registers, but in GCC 11 and
// Clang 14 it knows neither the levels nor all of their features.
inline bool has_level_3() {
  return has_bits(1, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                         bit_CMPXCHG16B | bit_MOVBE | bit_F16C | bit_OSXSAVE) &&
         has_bits(0x80000001, bit_LAHF_LM | bit_LZCNT) &&
         __builtin_cpu_supports("avx") && __builtin_cpu_supports("avx2") &&
         __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2");
}

inline bool has_avx512() {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512vl");
}
#endif

// The x86-64 micro-architecture level: 1, 3 (AVX2) or 4 (AVX-512). 1 on other CPUs.
inline int level() {
#if defined(__x86_64__)
  if (has_level_3()) return has_avx512() ? 4 : 3;
#endif
  return 1;
}

}  // namespace kerode::cpu
