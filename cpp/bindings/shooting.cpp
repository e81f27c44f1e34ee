#include "kerode/shooting.hpp"

#include "common.hpp"
#include "kerode/feasible_newton.hpp"
#include "kerode/riccati.hpp"
#include "kerode/soft_maximum.hpp"

namespace kerode::bindings {
namespace {

void bind_newton_systems(py::module_& core) {
  py::class_<ShootingJacobian>(core, "ShootingJacobian", py::module_local())
      .def(py::init<>())
      .def("linearise", &ShootingJacobian::linearise, kCore, "kernel"_a, "steps"_a,
           "z"_a, "b"_a, "curvature"_a, "rho_z"_a, "rho_b"_a)
      .def("factor", &ShootingJacobian::factor, kCore, "segments"_a)
      .def("factor_between", &ShootingJacobian::factor_between, kCore, "cuts"_a)
      .def(
          "solve",
          [](ShootingJacobian& jacobian, StackView fz, StackView fb, int refinements) {
            auto [dz, db] = jacobian.solve(fz, fb, refinements);
            return std::tuple(std::move(dz), std::move(db));
          },
          kCore, "fz"_a, "fb"_a, "refinements"_a);
  py::class_<FeasibleNewton>(core, "FeasibleNewton", py::module_local())
      .def(py::init<>())
      .def("linearise", &FeasibleNewton::linearise, kCore, "kernel"_a, "steps"_a, "z"_a,
           "b"_a, "fb"_a, "curvature"_a)
      .def(
          "trial",
          [](FeasibleNewton& newton, const Kernel& kernel, double rho) {
            auto [sweep, weights, decrease] = newton.trial(kernel, rho);
            return std::tuple(std::move(sweep.states), std::move(sweep.energies),
                              std::move(weights), decrease);
          },
          kCore, "kernel"_a, "rho"_a);
}

}  // namespace

void bind_shooting(py::module_& core) {
  bind_newton_systems(core);
  core.def(
      "shooting_defects",
      [](const Kernel& kernel, VectorView steps, StackView z, StackView b) {
        auto [states, costates] = shooting_defects(kernel, steps, z, b);
        return std::tuple(std::move(states), std::move(costates));
      },
      kCore, "kernel"_a, "steps"_a, "z"_a, "b"_a);
  core.def(
      "linearise_layer",
      [](const Kernel& kernel, double step, MatrixView z, MatrixView b) {
        Response out;
        linearise_layer(kernel, step, z, b, out);
        return std::tuple(std::move(out.a), std::move(out.g), std::move(out.q));
      },
      kCore, "kernel"_a, "step"_a, "z"_a, "b"_a);
  core.def("solve_stages", &solve_stages, kCore, "kernel"_a, "states"_a, "b"_a,
           "stiffness"_a);
}

}  // namespace kerode::bindings
