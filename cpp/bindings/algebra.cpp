#include "common.hpp"
#include "kerode/cholesky.hpp"
#include "kerode/dense.hpp"
#include "kerode/evidence.hpp"
#include "kerode/least_squares.hpp"
#include "kerode/signs.hpp"

namespace kerode::bindings {

void bind_algebra(py::module_& core) {
  // The GIL is released inside the factory: pybind11 needs it to register the object.
  py::class_<Cholesky>(core, "Cholesky", py::module_local())
      .def(py::init([](MatrixView matrix, VectorView shift) {
             const Cancellable guard;
             return Cholesky(matrix, shift);
           }),
           "matrix"_a, "shift"_a)
      // Without named arguments, a member pointer would accept None as `self`.
      .def("log_determinant",
           [](const Cholesky& self) { return self.log_determinant(); })
      .def("whiten", &Cholesky::whiten, kCore, "b"_a)
      .def("unwhiten", &Cholesky::unwhiten, kCore, "b"_a)
      .def("solve", &Cholesky::solve, kCore, "b"_a)
      .def(
          "inverse_diagonal",
          [](const Cholesky& self) { return self.inverse_diagonal(); }, kCore)
      .def("inverse", [](const Cholesky& self) { return self.inverse(); }, kCore);

  core.def("product", &product, kCore, "a"_a, "b"_a);
  core.def("product_transposed", &product_transposed, kCore, "a"_a, "b"_a);
  core.def("solve_linear", &solve_linear, kCore, "a"_a, "b"_a);
  core.def("projected_hessian", &projected_hessian, kCore, "blocks"_a, "coupling"_a);
  core.def(
      "least_squares",
      [](MatrixView basis, MatrixView targets, VectorView row_weights, double ridge) {
        auto [coefficients, residuals, factor, misfit] =
            least_squares(basis, targets, row_weights, ridge);
        return std::tuple(std::move(coefficients), std::move(residuals),
                          std::move(factor), misfit);
      },
      kCore, "basis"_a, "targets"_a, "row_weights"_a, "ridge"_a);
  core.def(
      "fit_polynomial",
      [](const PolynomialBasis& basis, MatrixView z, MatrixView targets,
         VectorView row_weights, double ridge) {
        auto [coefficients, loss, downhill] =
            fit_polynomial(basis, z, targets, row_weights, ridge);
        return std::tuple(std::move(coefficients), loss, std::move(downhill));
      },
      kCore, "basis"_a, "z"_a, "targets"_a, "row_weights"_a, "ridge"_a);
  core.def(
      "gp_evidence",
      [](const Kernel& kernel, MatrixView z, VectorView y, VectorView noise,
         double count, double extra_misfit) {
        auto [value, misfit, by_point, by_noise] =
            gp_evidence(kernel, z, y, noise, count, extra_misfit);
        return std::tuple(value, misfit, std::move(by_point), std::move(by_noise));
      },
      kCore, "kernel"_a, "z"_a, "y"_a, "noise"_a, "count"_a, "extra_misfit"_a);
  core.def(
      "sign_evidence",
      [](const Kernel& kernel, MatrixView z, VectorView signs, VectorView floors,
         double bias, double slack, VectorView precisions, VectorView shifts,
         double tolerance) {
        auto [value, sites, weights, margins, by_point, by_slack] = sign_evidence(
            kernel, z, signs, floors, bias, slack, {precisions, shifts}, tolerance);
        return std::tuple(value, std::move(sites.precisions), std::move(sites.shifts),
                          std::move(weights), std::move(margins), std::move(by_point),
                          by_slack);
      },
      kCore, "kernel"_a, "z"_a, "signs"_a, "floors"_a, "bias"_a, "slack"_a,
      "precisions"_a, "shifts"_a, "tolerance"_a);
}

}  // namespace kerode::bindings
