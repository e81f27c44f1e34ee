// Threads, cancellation, and the core's exceptions as Python's.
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

void check_for_cancel() {
  const double now = seconds_now();
  if (now > deadline) throw OutOfTime();
  if (now < next_signal_check) return;
  next_signal_check = now + kSignalInterval;
  const py::gil_scoped_acquire gil;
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

Cancellable::Cancellable() { set_cancel_hook(check_for_cancel); }

void bind_runtime(py::module_& core) {
  py::register_local_exception_translator(translate);
  core.def("max_threads", &max_threads);
  core.def("seconds_now", &seconds_now);
  core.def(
      "swap_deadline", [](double when) { return std::exchange(deadline, when); },
      "when"_a, "Set this thread's deadline, and return the one it replaces.");
}

}  // namespace kerode::bindings
