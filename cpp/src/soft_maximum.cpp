#include "kerode/soft_maximum.hpp"

#include "kerode/checks.hpp"
#include "kerode/cholesky.hpp"
#include "kerode/gram.hpp"

namespace kerode {

Stack solve_stages(const Kernel& kernel, StackView states, StackView b,
                   double stiffness) {
  require(states.depth >= b.depth, "states must be at least as deep as b");
  require_shape("b", b, b.depth, states.rows, states.cols);
  require(b.rows * b.cols > 0, "b must not be empty");
  const Index size = kernel.is_scalar() ? b.rows : b.rows * b.cols;
  const Vector ones = Vector::Ones(size);
  Stack out(b.depth, b.rows, b.cols);
  parallel_for(
      b.depth, threads_for(flops(b.depth, size, size, size / 3 + 30)), [&](Index k) {
        Matrix matrix = gram(kernel, states[k], states[k]);
        matrix *= stiffness;
        const Matrix x =
            Cholesky(matrix, ones).solve({b[k].data(), size, b[k].size() / size});
        out.slice(k) = MatrixView(x.data(), b.rows, b.cols);
      });
  return out;
}

}  // namespace kerode
