#include "kerode/derivatives.hpp"

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"

namespace kerode {
namespace {

// Assembles the (N d, N d) matrix whose block (i, j) has entries entry(i, j, a, b).
template <class Entry>
Matrix assemble_blocks(Index n, Index d, const Entry& entry) {
  Matrix out(n * d, n * d);
  for (Index i = 0; i < n; ++i) {
    for (Index a = 0; a < d; ++a) {
      for (Index b = 0; b < d; ++b) {
        for (Index j = 0; j < n; ++j) out(i * d + a, j * d + b) = entry(i, j, a, b);
      }
    }
  }
  return out;
}

}  // namespace

Derivatives term_derivatives(const Kernel& kernel, Index term, MatrixView points,
                             MatrixView centers, int order) {
  kernel.check(points, centers);
  require(term >= 0 && term < static_cast<Index>(kernel.terms().size()),
          "no such term");
  require(order == 1 || order == 2, "order must be 1 or 2");
  return kernel.terms()[term].scalar->derivatives(points, centers, order);
}

Matrix k_prime(const Kernel& kernel, MatrixView z, MatrixView p) {
  kernel.check(z, z);
  require_shape("p", p, z.rows(), z.cols());
  const Index n = z.rows();
  return kernel.total([&](const Term& term) {
    const Matrix first = term.scalar->derivatives(z, z, 1).first, mixed_p = term.mix(p);
    return assemble_blocks(n, z.cols(), [&](Index i, Index j, Index a, Index b) {
      return mixed_p(j, a) * first(j * n + i, b);
    });
  });
}

Matrix k_double_prime(const Kernel& kernel, MatrixView z, MatrixView p) {
  kernel.check(z, z);
  require_shape("p", p, z.rows(), z.cols());
  const Index n = z.rows(), d = z.cols();
  return kernel.total([&](const Term& term) {
    const Matrix mixed = term.scalar->derivatives(z, z, 2).mixed;
    const Matrix pairing = product_transposed(p, term.mix(p));
    return assemble_blocks(n, d, [&](Index i, Index j, Index a, Index b) {
      return pairing(i, j) * mixed(i * n + j, a * d + b);
    });
  });
}

}  // namespace kerode
