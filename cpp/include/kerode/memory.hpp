// Large arrays. Touching fresh memory for the first time can cost as much as the
// arithmetic done in it, so these ask for huge pages, as NumPy does.
#pragma once

#include <memory>

#include "kerode/simd.hpp"
#include "kerode/types.hpp"

namespace kerode {

// Uninitialised.
Matrix large_matrix(Index rows, Index cols);

// Uninitialised strips.
class Workspace {
 public:
  explicit Workspace(Index size);

  simd::Strip* data() { return strips_.get(); }
  const simd::Strip* data() const { return strips_.get(); }

 private:
  std::unique_ptr<simd::Strip[]> strips_;
};

}  // namespace kerode
