#include "kerode/shooting.hpp"

#include "kerode/checks.hpp"
#include "kerode/dense.hpp"
#include "kerode/field.hpp"
#include "kerode/gram.hpp"
#include "kerode/parallel.hpp"

namespace kerode {
namespace {

// With c_j = h A b_j and w_ij = b_i . c_j, the term k A adds these d x d blocks:
//
//   a_ij += c_j (dk_ij / dz_j)^T,       a_ii += sum_j c_j (dk_ij / dz_i)^T
//   q_ij += w_ij d2k_ij / dz_i dz_j,    q_ii += sum_j w_ij d2k_ij / dz_i dz_i
void add_term_response(const Term& term, double step, MatrixView z, MatrixView b,
                       Response& out) {
  const Index n = z.rows(), d = z.cols();
  const Derivatives k = term.scalar->derivatives(z, z, 2);
  const Matrix c = step * term.mix(b), w = product_transposed(b, c);
  for (Index i = 0; i < n; ++i) {
    for (Index r = 0; r < d; ++r) {
      for (Index s = 0; s < d; ++s) {
        double own_a = 0, own_q = 0;
        for (Index j = 0; j < n; ++j) {
          out.a(i * d + r, j * d + s) += c(j, r) * k.first(j * n + i, s);
          out.q(i * d + r, j * d + s) += w(i, j) * k.mixed(i * n + j, r * d + s);
          own_a += c(j, r) * k.first(i * n + j, s);
          own_q += w(i, j) * k.second(i * n + j, r * d + s);
        }
        out.a(i * d + r, i * d + s) += own_a;
        out.q(i * d + r, i * d + s) += own_q;
      }
    }
  }
}

}  // namespace

void check_grid(const Kernel& kernel, VectorView steps, StackView z, StackView b) {
  require(steps.size() > 0 && z.rows * z.cols > 0, "the grid must not be empty");
  require_shape("z", z, steps.size() + 1, z.rows, z.cols);
  require_shape("b", b, z.depth, z.rows, z.cols);
  kernel.check(z[0], z[0]);
}

ShootingDefects shooting_defects(const Kernel& kernel, VectorView steps, StackView z,
                                 StackView b) {
  check_grid(kernel, steps, z, b);
  const Index layers = steps.size();
  ShootingDefects out{Stack(layers, z.rows, z.cols), Stack(layers, z.rows, z.cols)};
  const int threads = threads_for(flops(layers, z.rows, z.rows, 50 + 10 * z.cols));
  parallel_for(layers, threads, [&](Index l) {
    const MatrixView next = b[l + 1];
    out.states.slice(l) =
        z[l + 1] - z[l] - steps[l] * velocity(kernel, z[l], z[l], next);
    out.costates.slice(l) =
        b[l] - next - steps[l] * velocity_pullback(kernel, z[l], z[l], next, next);
  });
  return out;
}

void linearise_layer(const Kernel& kernel, double step, MatrixView z, MatrixView b,
                     Response& out) {
  require_shape("b", b, z.rows(), z.cols());
  out.g.noalias() = step * gram(kernel, z, z);
  out.a.setIdentity(z.size(), z.size());
  out.q.setZero(z.size(), z.size());
  for (const Term& term : kernel.terms()) add_term_response(term, step, z, b, out);
}

Matrix kronecker_product(MatrixView factor, MatrixView x) {
  const Index copies = x.rows() / factor.cols();
  Matrix out = product(factor, {x.data(), factor.cols(), copies * x.cols()});
  out.resize(factor.rows() * copies, x.cols());  // The size is the same, so data stay.
  return out;
}

void add_kronecker(MatrixView factor, Matrix& out) {
  const Index copies = out.rows() / factor.rows();
  for (Index row = 0; row < out.rows(); ++row) {
    for (Index j = 0; j < factor.cols(); ++j)
      out(row, j * copies + row % copies) += factor(row / copies, j);
  }
}

}  // namespace kerode
