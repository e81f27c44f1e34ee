// Threads, cancellation, and the core's exceptions as Python's.
#include <pthread.h>
#include <unistd.h>

#include <exception>
#include <limits>

#include "common.hpp"
#include "kerode/cholesky.hpp"
#include "kerode/parallel.hpp"

namespace kerode::bindings {
namespace {

struct OutOfTime : std::exception {};

// Taking the GIL to look for a signal can wait on other threads, so do it seldom.
constexpr double kSignalInterval = 0.05;

thread_local double deadline = std::numeric_limits<double>::infinity();
thread_local double next_signal_check = 0;
thread_local PyThreadState* python_thread = nullptr;
thread_local bool knows_its_ceiling = false;

void release_gil() { python_thread = PyEval_SaveThread(); }

// Once the interpreter is exiting, it ends any daemon thread that asks for the GIL, by
// unwinding its stack. That aborts in a destructor or an OpenMP region, so the thread
// sleeps here until the process ends, as Python itself arranges from 3.14 on.
void take_gil() {
  try {
    PyEval_RestoreThread(python_thread);
  } catch (...) {
    for (;;) pause();
  }
}

struct BorrowedGil {
  BorrowedGil() { take_gil(); }
  ~BorrowedGil() { release_gil(); }
};

// Once for each thread, since a pool's worker stays one; and again in a forked child.
void learn_thread_ceiling() {
  if (knows_its_ceiling) return;
  const py::object ceiling =
      py::module_::import("kerode._base.machine").attr("thread_ceiling")();
  set_thread_ceiling(ceiling.is_none() ? std::numeric_limits<int>::max()
                                       : ceiling.cast<int>());
  knows_its_ceiling = true;
}

void check_for_cancel() {
  const double now = seconds_now();
  if (now > deadline) throw OutOfTime();
  if (now < next_signal_check) return;
  next_signal_check = now + kSignalInterval;
  const BorrowedGil gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void translate(std::exception_ptr failure) {
  const auto raise = [](const char* name, const char* message) {
    py::set_error(py::module_::import("kerode.errors").attr(name), message);
  };
  try {
    if (failure) std::rethrow_exception(std::move(failure));
  } catch (const OutOfTime&) {
    raise("OutOfTime", "the time limit passed");
  } catch (const NotPositiveDefinite& error) {
    raise("NotPositiveDefinite", error.what());
  }
}

}  // namespace

Cancellable::Cancellable() {
  learn_thread_ceiling();
  set_cancel_hook(check_for_cancel);
  release_gil();
}

Cancellable::~Cancellable() { take_gil(); }

void bind_runtime(py::module_& core) {
  py::register_local_exception_translator(translate);
  pthread_atfork(nullptr, nullptr, [] { knows_its_ceiling = false; });
  core.def("max_threads", [] {
    learn_thread_ceiling();
    return max_threads();
  });
  core.def("seconds_now", &seconds_now);
  core.def(
      "swap_deadline", [](double when) { return std::exchange(deadline, when); },
      "when"_a, "Set this thread's deadline, and return the one it replaces.");
}

}  // namespace kerode::bindings
