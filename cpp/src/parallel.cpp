#include "kerode/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <limits>
#include <string>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

// Null unless the runtime is LLVM's or Intel's. The compiler cannot tell: conda, for
// one, runs GCC's code on LLVM's runtime.
extern "C" [[gnu::weak]] int kmp_get_blocktime();
#endif

namespace kerode {
namespace {

// About 10 microseconds: a few times the cost of waking and joining a thread.
constexpr double kFlopsPerThread = 4e5;

thread_local CancelHook cancel_hook = nullptr;
thread_local int thread_ceiling = std::numeric_limits<int>::max();

#ifdef _OPENMP
bool workers_are_lost = false;

// joblib turns LLVM's fork handler off, and without it a child hangs as it exits.
void start_llvm_runtime_with_its_fork_handler() {
  constexpr const char* kSwitch = "KMP_INIT_AT_FORK";
  const char* setting = std::getenv(kSwitch);
  if (setting == nullptr) return;
  const std::string kept = setting;
  unsetenv(kSwitch);
  kmp_get_blocktime();  // The first call starts the runtime.
  setenv(kSwitch, kept.c_str(), 1);
}

// A forked child would wait for ever on its parent's threads. GNU's runtime can retire
// them first. In LLVM's that deadlocks with its own handler, which in turn may be off
// if another library started the runtime. So there the child does without workers.
int guard_forks() {
  if (kmp_get_blocktime == nullptr)
    return pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr,
                          nullptr);
  start_llvm_runtime_with_its_fork_handler();
  return pthread_atfork(nullptr, nullptr, [] { workers_are_lost = true; });
}
[[maybe_unused]] const int fork_guard = guard_forks();

// The seconds that threads have saved lately. On a busy machine each loop waits a whole
// time slice for a worker, so threads that overdraw this account are rested.
class ThreadAccount {
 public:
  bool resting(double now) const { return now < resume_; }

  void record(double saved, double now) {
    balance_ = std::min(balance_ + saved, kMostCredit);
    if (balance_ >= 0) return;
    resume_ = now + std::min(kRestPerLoss * (kAllowance - balance_), kLongestRest);
    balance_ = kAllowance;
  }

 private:
  static constexpr double kAllowance = 1e-3;  // Pays for waking the workers.
  static constexpr double kMostCredit = 1e-2, kLongestRest = 1, kRestPerLoss = 100;

  double balance_ = kAllowance, resume_ = 0;
};

thread_local ThreadAccount account;

// While the workers rest, the caller plays each one's part, so the bits do not change.
void run_shares(Index count, int threads, detail::Task task, const void* body) {
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const double start = seconds_now();
  const bool together = !workers_are_lost && !account.resting(start);
  double work = 0;
#pragma omp parallel for schedule(static, 1) num_threads(threads) if (together) \
    reduction(+ : work)
  for (int share = 0; share < threads; ++share) {
    const double begun = seconds_now();
    try {
      for (Index item = share; item < count && !failed; item += threads) {
        poll_cancel();
        task(body, item);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    work += seconds_now() - begun;
  }
  if (failure) std::rethrow_exception(failure);
  const double end = seconds_now();
  if (together) account.record(work - (end - start), end);
}
#endif

}  // namespace

double seconds_now() {
  const auto now = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(now.time_since_epoch()).count();
}

void set_cancel_hook(CancelHook hook) { cancel_hook = hook; }

void poll_cancel() {
  if (cancel_hook != nullptr) cancel_hook();
}

void set_thread_ceiling(int threads) { thread_ceiling = std::max(threads, 1); }

int max_threads() {
#ifdef _OPENMP
  return omp_get_level() > 0 ? 1 : std::min(omp_get_max_threads(), thread_ceiling);
#else
  return 1;
#endif
}

int threads_for(double flops) {
  if (flops < 2 * kFlopsPerThread) return 1;
  return static_cast<int>(std::min<double>(max_threads(), flops / kFlopsPerThread));
}

void detail::run_parallel(Index count, [[maybe_unused]] int threads, Task task,
                          const void* body) {
#ifdef _OPENMP
  if (threads > 1 && count > 1) return run_shares(count, threads, task, body);
#endif
  for (Index item = 0; item < count; ++item) {
    poll_cancel();
    task(body, item);
  }
}

}  // namespace kerode
