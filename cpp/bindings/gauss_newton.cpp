#include "kerode/gauss_newton.hpp"

#include "common.hpp"

namespace kerode::bindings {
namespace {

// `function` must outlive the result, which the binding's keep_alive ensures.
std::function<Misfit(MatrixView)> calling(py::handle function) {
  return [function](MatrixView points) {
    const py::gil_scoped_acquire gil;
    const auto pair = function(Matrix(points)).cast<py::tuple>();
    const py::array_t<double, py::array::c_style> residuals(pair[1]);
    return Misfit{pair[0].cast<double>(),
                  VectorView(residuals.data(), residuals.size())};
  };
}

}  // namespace

void bind_gauss_newton(py::module_& core) {
  py::class_<Readout>(core, "Readout", py::module_local())
      .def(py::init([](MatrixView basis, VectorView fitted, double ridge, double loss,
                       VectorView residuals, const py::function& refit) {
             return Readout{basis, fitted, ridge, {loss, residuals}, calling(refit)};
           }),
           py::keep_alive<1, 7>(), "basis"_a, "fitted"_a, "ridge"_a, "loss"_a,
           "residuals"_a, "refit"_a);
  core.def(
      "affine_readout",
      [](MatrixView points, MatrixView slope, MatrixView y, VectorView row_weights) {
        const Index n = y.rows(), q = y.cols();
        Readout readout{Matrix::Zero(q * n, q),
                        Vector::Zero(q * n),
                        0,
                        {},
                        affine_refit(slope, y, row_weights)};
        readout.misfit = readout.refit(points);
        const Index n_values = 2 * n - points.rows();
        for (Index o = 0; o < q; ++o)
          readout.basis.block(o * n, o, n_values, 1).setOnes();
        return readout;
      },
      "points"_a, "slope"_a, "y"_a, "row_weights"_a);
  core.def(
      "linearise",
      [](const Kernel& kernel, VectorView steps, StackView states, StackView weights,
         StackView slopes, Index pairs) {
        auto [covectors, theta] =
            linearise({kernel, steps, states, weights}, slopes, pairs);
        return std::tuple(std::move(covectors), std::move(theta));
      },
      kCore, "kernel"_a, "steps"_a, "states"_a, "weights"_a, "slopes"_a, "pairs"_a);
  core.def("solve_with_head", &solve_with_head, kCore, "factor"_a, "basis"_a, "ridge"_a,
           "target"_a);
  core.def(
      "gauss_newton_step",
      [](const Kernel& kernel, VectorView steps, StackView states, StackView weights,
         StackView covectors, MatrixView theta, const Readout& readout, double gamma,
         double energy, VectorView shift, double first_length, double jitter,
         bool keeps_paths) {
        auto [moved, length] = gauss_newton_step(
            {kernel, steps, states, weights}, covectors, theta, readout,
            {gamma, energy, shift}, first_length, jitter, keeps_paths);
        return std::tuple(std::move(moved.sweep.states),
                          std::move(moved.sweep.energies), std::move(moved.weights),
                          length);
      },
      kCore, "kernel"_a, "steps"_a, "states"_a, "weights"_a, "covectors"_a, "theta"_a,
      "readout"_a, "gamma"_a, "energy"_a, "shift"_a, "first_length"_a, "jitter"_a,
      "keeps_paths"_a);
}

}  // namespace kerode::bindings
