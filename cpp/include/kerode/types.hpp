// The arrays that the core speaks in. Points are rows, and storage is row-major.
#pragma once

#include <Eigen/Core>

namespace kerode {

using Index = Eigen::Index;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

// Borrowed, contiguous and read-only; an owning array converts to its view.
template <class Owner>
class View : public Eigen::Map<const Owner> {
  using Base = Eigen::Map<const Owner>;

 public:
  using Base::Base;
  View(const Owner& owner) : Base(owner.data(), owner.rows(), owner.cols()) {}
};
using MatrixView = View<Matrix>;
using VectorView = View<Vector>;

inline MatrixView no_matrix() { return {nullptr, 0, 0}; }

inline MatrixView row_range(MatrixView matrix, Index first, Index count) {
  return {matrix.data() + first * matrix.cols(), count, matrix.cols()};
}

// True when both name the same memory, which lets a loop visit each pair once.
inline bool same_memory(MatrixView a, MatrixView b) {
  return a.data() == b.data() && a.rows() == b.rows() && a.cols() == b.cols();
}

// A borrowed (depth, rows, cols) array, such as the particles at every layer.
struct StackView {
  const double* data;
  Index depth, rows, cols;

  MatrixView operator[](Index l) const { return {data + l * rows * cols, rows, cols}; }
};

// An owning (depth, rows, cols) array, uninitialised at first.
struct Stack {
  Index depth = 0, rows = 0, cols = 0;
  Vector values;

  Stack() = default;
  Stack(Index depth, Index rows, Index cols)
      : depth(depth), rows(rows), cols(cols), values(depth * rows * cols) {}

  operator StackView() const { return {values.data(), depth, rows, cols}; }
  MatrixView operator[](Index l) const { return StackView(*this)[l]; }
  Eigen::Map<Matrix> slice(Index l) {
    return {values.data() + l * rows * cols, rows, cols};
  }
};

}  // namespace kerode
