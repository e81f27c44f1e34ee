// Nothing but independent fused multiply-adds, LANES doubles wide.
using Pack = double __attribute__((vector_size(8 * LANES)));

// Enough to cover two ports of latency five, and few enough for 16 registers.
constexpr int kChains = 12;

extern "C" {
volatile double sink;

// Returns the number of scalar multiply-adds done.
double multiply_add(long rounds, double a, double b) {
  Pack chains[kChains];
  for (int c = 0; c < kChains; ++c) chains[c] = Pack{} + (a + c);
  for (long round = 0; round < rounds; ++round) {
#pragma GCC unroll kChains
    for (Pack& chain : chains) chain = chain * a + b;
  }
  for (const Pack& chain : chains) sink = chain[0] + chain[LANES - 1];
  return static_cast<double>(rounds) * kChains * LANES;
}
}
