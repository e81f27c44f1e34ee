// What every instruction set's module holds; python/kerode/_base/_core.pyi types it.
#include "common.hpp"

namespace kerode::bindings {
void bind_runtime(py::module_& core);
void bind_kernels(py::module_& core);
void bind_algebra(py::module_& core);
void bind_flows(py::module_& core);
void bind_gauss_newton(py::module_& core);
void bind_shooting(py::module_& core);
}  // namespace kerode::bindings

PYBIND11_MODULE(_core, core) {
  using namespace kerode::bindings;
  bind_runtime(core);
  bind_kernels(core);
  bind_algebra(core);
  bind_flows(core);
  bind_gauss_newton(core);
  bind_shooting(core);
}
