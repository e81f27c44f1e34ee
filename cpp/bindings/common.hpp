// Conversions between NumPy arrays and the core's, and the guard around every call.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "kerode/types.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace kerode::bindings {

// Releases the GIL for a call, and lets Ctrl-C or the deadline cancel it.
class Cancellable {
 public:
  Cancellable();
  ~Cancellable();
  Cancellable(const Cancellable&) = delete;
  Cancellable& operator=(const Cancellable&) = delete;
};
inline constexpr py::call_guard<Cancellable> kCore;

// Borrows a C-ordered float64 array of this rank, converting any other array first.
template <class Target, int Rank>
class ViewCaster {
 public:
  static constexpr auto name = py::detail::const_name("numpy.ndarray");
  template <class>
  using cast_op_type = Target;

  bool load(py::handle source, bool /*convert*/) {
    if (!py::isinstance<py::array>(source)) return false;
    auto array = py::reinterpret_borrow<Array>(source);
    if (!Array::check_(source) || (array.flags() & kAligned) == 0)
      array = Array::ensure(source);
    if (!array || array.ndim() != Rank) return false;
    // Views may outlive the caster.
    py::detail::loader_life_support::add_patient(array);
    data_ = array.data();
    std::copy_n(array.shape(), Rank, shape_.begin());
    return true;
  }

  // This runs after the GIL is released, so it must not touch a Python object.
  operator Target() const {
    if constexpr (Rank == 1) return {data_, shape_[0]};
    if constexpr (Rank == 2) return {data_, shape_[0], shape_[1]};
    if constexpr (Rank == 3) return {data_, shape_[0], shape_[1], shape_[2]};
  }

 private:
  static constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  using Array = py::array_t<double, py::array::c_style | kAligned>;

  const double* data_ = nullptr;
  std::array<Index, Rank> shape_{};
};

// Hands an Eigen array's memory to NumPy, unless a copy is cheaper than the handover.
template <class Owner>
py::handle give_to_numpy(Owner values, py::array::ShapeContainer shape) {
  constexpr Index kWorthCopying = 128;
  if (values.size() <= kWorthCopying) {
    py::array_t<double> copy(std::move(shape));
    std::copy_n(values.data(), values.size(), copy.mutable_data());
    return copy.release();
  }
  auto* owner = new Owner(std::move(values));
  const py::capsule keeper(owner,
                           [](void* pointer) { delete static_cast<Owner*>(pointer); });
  return py::array_t<double>(std::move(shape), owner->data(), keeper).release();
}

}  // namespace kerode::bindings

namespace pybind11::detail {

template <>
struct type_caster<kerode::VectorView>
    : kerode::bindings::ViewCaster<kerode::VectorView, 1> {};
template <>
struct type_caster<kerode::MatrixView>
    : kerode::bindings::ViewCaster<kerode::MatrixView, 2> {};
template <>
struct type_caster<kerode::StackView>
    : kerode::bindings::ViewCaster<kerode::StackView, 3> {};

template <>
struct type_caster<kerode::Vector> {
  static constexpr auto name = const_name("numpy.ndarray");
  static handle cast(kerode::Vector vector, return_value_policy /*policy*/,
                     handle /*parent*/) {
    const auto size = vector.size();
    return kerode::bindings::give_to_numpy(std::move(vector), {size});
  }
};

template <>
struct type_caster<kerode::Matrix> {
  static constexpr auto name = const_name("numpy.ndarray");
  static handle cast(kerode::Matrix matrix, return_value_policy /*policy*/,
                     handle /*parent*/) {
    const auto rows = matrix.rows(), cols = matrix.cols();
    return kerode::bindings::give_to_numpy(std::move(matrix), {rows, cols});
  }
};

template <>
struct type_caster<kerode::Stack> {
  static constexpr auto name = const_name("numpy.ndarray");
  static handle cast(kerode::Stack stack, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return kerode::bindings::give_to_numpy(std::move(stack.values),
                                           {stack.depth, stack.rows, stack.cols});
  }
};

}  // namespace pybind11::detail
