#include "common.hpp"
#include "kerode/derivatives.hpp"
#include "kerode/field.hpp"
#include "kerode/gram.hpp"
#include "kerode/kernels/feature_map.hpp"
#include "kerode/kernels/profiles.hpp"

namespace kerode::bindings {
namespace {

using Scalar = std::shared_ptr<ScalarKernel>;

void bind_kernel_types(py::module_& core) {
  py::class_<PolynomialBasis>(core, "PolynomialBasis", py::module_local())
      .def(py::init([](MatrixView exponents, VectorView center, VectorView half_width,
                       bool legendre) {
             using Family = PolynomialBasis::Family;
             return PolynomialBasis(legendre ? Family::kLegendre : Family::kMonomial,
                                    exponents, center, half_width);
           }),
           "exponents"_a, "center"_a, "half_width"_a, "legendre"_a)
      .def("evaluate", &PolynomialBasis::evaluate, kCore, "points"_a, "order"_a);

  const py::class_<ScalarKernel, Scalar> scalar_kernel(core, "ScalarKernel",
                                                       py::module_local());
  core.def("gaussian", &gaussian, "rate"_a);
  core.def("matern52", &matern52, "rate"_a);
  core.def("nugget", &nugget, "radius"_a);
  core.def("tabulated", &tabulated, "unit"_a, "pieces"_a);
  core.def(
      "feature_map",
      [](const PolynomialBasis& basis, MatrixView mixing) -> Scalar {
        return std::make_shared<FeatureMapKernel>(basis, mixing);
      },
      "basis"_a, "mixing"_a);

  py::class_<Term>(core, "Term", py::module_local())
      .def(py::init([](Scalar scalar, double scale, std::optional<MatrixView> matrix) {
             return Term{std::move(scalar), scale, matrix.value_or(no_matrix())};
           }),
           "scalar"_a, "scale"_a, "matrix"_a);
  py::class_<Kernel>(core, "Kernel", py::module_local())
      .def(py::init<std::vector<Term>>(), "terms"_a);
}

}  // namespace

void bind_kernels(py::module_& core) {
  bind_kernel_types(core);
  core.def("gram", &gram, kCore, "kernel"_a, "points"_a, "centers"_a, "upper"_a);
  core.def("block_gram", &block_gram, kCore, "kernel"_a, "points"_a, "centers"_a);
  core.def("velocity", &velocity, kCore, "kernel"_a, "points"_a, "centers"_a,
           "weights"_a);
  core.def("velocity_jacobian", &velocity_jacobian, kCore, "kernel"_a, "points"_a,
           "centers"_a, "weights"_a);
  core.def("velocity_pullback", &velocity_pullback, kCore, "kernel"_a, "points"_a,
           "centers"_a, "weights"_a, "covectors"_a);
  core.def("hamiltonian_gradients", &hamiltonian_gradients, kCore, "kernel"_a, "z"_a,
           "p"_a, "beta"_a, "gamma"_a);
  core.def("k_prime", &k_prime, kCore, "kernel"_a, "z"_a, "p"_a);
  core.def("k_double_prime", &k_double_prime, kCore, "kernel"_a, "z"_a, "p"_a);
  core.def(
      "term_derivatives",
      [](const Kernel& kernel, Index term, MatrixView points, MatrixView centers,
         int order) {
        auto [value, first, second, mixed] =
            term_derivatives(kernel, term, points, centers, order);
        return std::tuple(std::move(value), std::move(first), std::move(second),
                          std::move(mixed));
      },
      kCore, "kernel"_a, "term"_a, "points"_a, "centers"_a, "order"_a);
}

}  // namespace kerode::bindings
