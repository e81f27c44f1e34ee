#include "kerode/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace kerode {
namespace {

// About 10 microseconds: a few times the cost of waking and joining a thread.
constexpr double kFlopsPerThread = 4e5;

thread_local CancelHook cancel_hook = nullptr;

#ifdef _OPENMP
// A forked child would wait for ever on its parent's threads, so retire them first.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);
#endif

}  // namespace

void set_cancel_hook(CancelHook hook) { cancel_hook = hook; }

void poll_cancel() {
  if (cancel_hook != nullptr) cancel_hook();
}

int max_threads() {
#ifdef _OPENMP
  return omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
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
  if (threads > 1 && count > 1) {
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
#pragma omp parallel for schedule(static, 1) num_threads(threads)
    for (Index item = 0; item < count; ++item) {
      if (failed.load(std::memory_order_relaxed)) continue;
      try {
        poll_cancel();
        task(body, item, omp_get_thread_num());
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (Index item = 0; item < count; ++item) {
    poll_cancel();
    task(body, item, 0);
  }
}

}  // namespace kerode
