// A module built for any CPU, which says what the other modules may use on this one.
#include <pybind11/pybind11.h>

namespace {

// The x86-64 micro-architecture level: 1, 3 (AVX2) or 4 (AVX-512). 1 on other CPUs.
int level() {
#if defined(__x86_64__)
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool v4 =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl");
  if (v3) return v4 ? 4 : 3;
#endif
  return 1;
}

}  // namespace

PYBIND11_MODULE(_cpu, module) { module.def("level", &level); }
