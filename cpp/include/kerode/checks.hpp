// Shape checks. Every public function runs its own before it touches memory.
#pragma once

#include <stdexcept>
#include <string>

#include "kerode/types.hpp"

namespace kerode {

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class... Sizes>
std::string shape_text(Index first, Sizes... rest) {
  return ("(" + std::to_string(first)) +
         (std::string() + ... + (", " + std::to_string(rest))) + ")";
}

[[noreturn]] inline void wrong_shape(const char* name, const std::string& expected,
                                     const std::string& actual) {
  throw std::invalid_argument(name + (" must have shape " + expected) + ", got " +
                              actual);
}

inline void require_shape(const char* name, VectorView array, Index size) {
  if (array.size() != size)
    wrong_shape(name, shape_text(size), shape_text(array.size()));
}

inline void require_shape(const char* name, MatrixView array, Index rows, Index cols) {
  if (array.rows() != rows || array.cols() != cols) {
    wrong_shape(name, shape_text(rows, cols), shape_text(array.rows(), array.cols()));
  }
}

inline void require_shape(const char* name, StackView array, Index depth, Index rows,
                          Index cols) {
  if (array.depth != depth || array.rows != rows || array.cols != cols) {
    wrong_shape(name, shape_text(depth, rows, cols),
                shape_text(array.depth, array.rows, array.cols));
  }
}

}  // namespace kerode
