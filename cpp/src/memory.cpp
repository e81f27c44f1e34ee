#include "kerode/memory.hpp"

#include <cstddef>
#include <memory>

#include "kerode/simd.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace kerode {
namespace {

static_assert(EIGEN_DEFAULT_ALIGN_BYTES >= alignof(simd::Strip));

void prefer_huge_pages([[maybe_unused]] void* start,
                       [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace

Matrix large_matrix(Index rows, Index cols) {
  Matrix matrix(rows, cols);
  prefer_huge_pages(matrix.data(), matrix.size() * sizeof(double));
  return matrix;
}

Workspace::Workspace(Index size) : values_(size * simd::kPacks * simd::kLanes) {
  prefer_huge_pages(data(), size * sizeof(simd::Strip));
}

}  // namespace kerode
