// Threads and cancellation. This is the only file that opens an OpenMP region.
#pragma once

#include "kerode/types.hpp"

namespace kerode {

double seconds_now();  // On a steady clock.

// Called between tiles and layers on the thread that entered the core; it cancels
// the work by throwing.
using CancelHook = void (*)();
void set_cancel_hook(CancelHook hook);
void poll_cancel();

// Caps the calling thread's loops, for limits that OpenMP cannot see, such as a quota.
void set_thread_ceiling(int threads);

// Honours that ceiling, OMP_NUM_THREADS, affinity and threadpoolctl. 1 without OpenMP.
int max_threads();

// The threads worth waking for about `flops` of work; 1 inside a parallel loop.
int threads_for(double flops);

namespace detail {
using Task = void (*)(const void* body, Index item);
void run_parallel(Index count, int threads, Task task, const void* body);
}  // namespace detail

// Runs body(item) for each item below `count`.
//
// Items are dealt in turn, so a triangular loop is balanced and every run gives a
// thread the same items. An exception stops the loop and is rethrown outside it.
// Items may not wait for each other: on a busy machine one thread runs them all.
template <class Body>
void parallel_for(Index count, int threads, const Body& body) {
  const detail::Task task = [](const void* erased, Index item) {
    (*static_cast<const Body*>(erased))(item);
  };
  detail::run_parallel(count, threads, task, &body);
}

constexpr Index chunks(Index size, Index chunk) { return (size + chunk - 1) / chunk; }

// A product of sizes, for the estimates that threads_for takes.
template <class... Sizes>
constexpr double flops(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

}  // namespace kerode
