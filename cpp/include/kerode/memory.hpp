// Aligned and large arrays. Touching fresh memory for the first time can cost as much
// as the arithmetic done in it, so large ones ask for huge pages, as NumPy does.
#pragma once

#include <vector>

#include "kerode/types.hpp"

namespace kerode {
namespace simd {
struct Strip;
}

// Eigen aligns within a plain allocation. glibc's aligned ones are slower, and cannot
// reuse their own holes, so the heap of a long run would grow with every call.
template <class T>
using AlignedVector = std::vector<T, Eigen::aligned_allocator<T>>;

// Uninitialised.
Matrix large_matrix(Index rows, Index cols);

// Uninitialised strips.
class Workspace {
 public:
  explicit Workspace(Index size);

  simd::Strip* data() { return reinterpret_cast<simd::Strip*>(values_.data()); }
  const simd::Strip* data() const {
    return reinterpret_cast<const simd::Strip*>(values_.data());
  }

 private:
  Vector values_;
};

}  // namespace kerode
