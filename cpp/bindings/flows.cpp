#include "common.hpp"
#include "kerode/flow.hpp"
#include "kerode/sweeps.hpp"
#include "kerode/tangent.hpp"

namespace kerode::bindings {
namespace {

void bind_stored_flow(py::module_& core) {
  py::class_<Tableau>(core, "Tableau", py::module_local())
      .def(py::init<MatrixView, VectorView>(), "a"_a, "b"_a);
  py::class_<Field>(core, "Field", py::module_local())
      .def(py::init([](MatrixView centers, MatrixView weights,
                       std::optional<MatrixView> moments,
                       std::optional<MatrixView> directions) {
             return Field{centers, weights, moments.value_or(no_matrix()),
                          directions.value_or(no_matrix())};
           }),
           "centers"_a, "weights"_a, "moments"_a, "directions"_a)
      .def(
          "velocity",
          [](const Field& field, const Kernel& kernel, MatrixView points) {
            field.check(kernel, points.cols());
            return field.velocity(kernel, points);
          },
          kCore, "kernel"_a, "points"_a)
      .def(
          "pullback",
          [](const Field& field, const Kernel& kernel, MatrixView points,
             MatrixView covectors) {
            field.check(kernel, points.cols());
            return field.pullback(kernel, points, covectors);
          },
          kCore, "kernel"_a, "points"_a, "covectors"_a)
      .def(
          "jacobian",
          [](const Field& field, const Kernel& kernel, MatrixView points) {
            field.check(kernel, points.cols());
            return field.jacobian(kernel, points);
          },
          kCore, "kernel"_a, "points"_a);
  py::class_<Layer>(core, "Layer", py::module_local())
      .def(py::init<double, Tableau, std::vector<Field>>(), "step"_a, "tableau"_a,
           "stages"_a);
  py::class_<Flow>(core, "Flow", py::module_local())
      .def(py::init<Kernel, Index, std::vector<Layer>>(), "kernel"_a, "dimension"_a,
           "layers"_a)
      .def("forward", &Flow::forward, kCore, "points"_a)
      .def(
          "jacobian",
          [](const Flow& flow, MatrixView points) {
            auto [warped, jacobians, smallest] = flow.jacobian(points);
            return std::tuple(std::move(warped), std::move(jacobians),
                              std::move(smallest));
          },
          kCore, "points"_a)
      .def(
          "inverse",
          [](const Flow& flow, MatrixView points) {
            auto [origins, misses] = flow.inverse(points);
            return std::tuple(std::move(origins), std::move(misses));
          },
          kCore, "points"_a);
}

void bind_sweeps(py::module_& core) {
  core.def(
      "state_sweep",
      [](const Kernel& kernel, const Tableau& tableau, VectorView steps, MatrixView x,
         StackView weights) {
        auto [states, energies] = state_sweep(kernel, tableau, steps, x, weights);
        return std::tuple(std::move(states), std::move(energies));
      },
      kCore, "kernel"_a, "tableau"_a, "steps"_a, "x"_a, "weights"_a);
  core.def(
      "costate_sweep",
      [](const Kernel& kernel, const Tableau& tableau, VectorView steps,
         StackView states, StackView weights, MatrixView final_costate, double gamma) {
        auto [nodes, stages, ascents] = costate_sweep(kernel, tableau, steps, states,
                                                      weights, final_costate, gamma);
        return std::tuple(std::move(nodes), std::move(stages), std::move(ascents));
      },
      kCore, "kernel"_a, "tableau"_a, "steps"_a, "states"_a, "weights"_a,
      "final_costate"_a, "gamma"_a);
  core.def("stage_velocities", &stage_velocities, kCore, "kernel"_a, "states"_a,
           "weights"_a);
}

void bind_tangents(py::module_& core) {
  core.def(
      "transport",
      [](const Kernel& kernel, VectorView steps, StackView centers, StackView weights,
         MatrixView x) { return transport({kernel, steps, centers, weights}, x); },
      kCore, "kernel"_a, "steps"_a, "centers"_a, "weights"_a, "x"_a);
  core.def(
      "pull_back",
      [](const Kernel& kernel, VectorView steps, StackView centers, StackView weights,
         StackView states, StackView slopes) {
        return pull_back({kernel, steps, centers, weights}, states, slopes);
      },
      kCore, "kernel"_a, "steps"_a, "centers"_a, "weights"_a, "states"_a, "slopes"_a);
  core.def(
      "recenter",
      [](const Kernel& kernel, VectorView steps, StackView centers, StackView weights,
         double jitter) {
        auto [sweep, moved] = recenter({kernel, steps, centers, weights}, jitter);
        return std::tuple(std::move(sweep.states), std::move(sweep.energies),
                          std::move(moved));
      },
      kCore, "kernel"_a, "steps"_a, "centers"_a, "weights"_a, "jitter"_a);
  core.def(
      "tangent_gram",
      [](const Kernel& kernel, VectorView steps, StackView row_states,
         StackView row_covectors, StackView column_states, StackView column_covectors,
         bool upper) {
        return tangent_gram(kernel, steps, {row_states, row_covectors},
                            {column_states, column_covectors}, upper);
      },
      kCore, "kernel"_a, "steps"_a, "row_states"_a, "row_covectors"_a,
      "column_states"_a, "column_covectors"_a, "upper"_a);
  core.def(
      "tangent_diagonal",
      [](const Kernel& kernel, VectorView steps, StackView states,
         StackView covectors) {
        return tangent_diagonal(kernel, steps, {states, covectors});
      },
      kCore, "kernel"_a, "steps"_a, "states"_a, "covectors"_a);
}

}  // namespace

void bind_flows(py::module_& core) {
  bind_stored_flow(core);
  bind_sweeps(core);
  bind_tangents(core);
}

}  // namespace kerode::bindings
