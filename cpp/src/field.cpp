#include "kerode/field.hpp"

#include "kerode/checks.hpp"

namespace kerode {
namespace {

void check_field(const Kernel& kernel, MatrixView points, MatrixView centers,
                 MatrixView weights) {
  kernel.check(points, centers);
  require_shape("weights", weights, centers.rows(), centers.cols());
}

}  // namespace

Matrix velocity(const Kernel& kernel, MatrixView points, MatrixView centers,
                MatrixView weights) {
  kernel.check(points, centers);
  require_shape("weights", weights, centers.rows(),
                kernel.is_scalar() ? weights.cols() : centers.cols());
  return kernel.total([&](const Term& term) {
    return term.scalar->sum(points, centers, term.mix(weights));
  });
}

Matrix velocity_jacobian(const Kernel& kernel, MatrixView points, MatrixView centers,
                         MatrixView weights) {
  check_field(kernel, points, centers, weights);
  return kernel.total([&](const Term& term) {
    return term.scalar->jacobian(points, centers, term.mix(weights));
  });
}

Matrix velocity_pullback(const Kernel& kernel, MatrixView points, MatrixView centers,
                         MatrixView weights, MatrixView covectors) {
  check_field(kernel, points, centers, weights);
  require_shape("covectors", covectors, points.rows(), points.cols());
  return kernel.total([&](const Term& term) {
    return term.scalar->pullback(points, centers, {covectors, term.mix(weights)});
  });
}

Matrix hamiltonian_gradients(const Kernel& kernel, MatrixView z, MatrixView p,
                             MatrixView beta, double gamma) {
  check_field(kernel, z, z, beta);
  require_shape("p", p, z.rows(), z.cols());
  const Matrix q = p - (gamma / 2) * beta, gap = p - gamma * beta;
  Matrix left(z.rows(), 2 * z.cols()), right(z.rows(), 2 * z.cols());
  left << q, beta;
  return kernel.total([&](const Term& term) {
    right << term.mix(beta), term.mix(q);
    return term.scalar->pullback_and_sum(z, {left, right}, term.mix(gap));
  });
}

void Field::check(const Kernel& kernel, Index dimension) const {
  require_shape("centers", centers, centers.rows(), dimension);
  check_field(kernel, centers, centers, weights);
  if (moments.size() == 0) return;
  require_shape("moments", moments, centers.rows(), dimension);
  require_shape("directions", directions, centers.rows(), dimension);
}

Matrix Field::velocity(const Kernel& kernel, MatrixView points) const {
  Matrix out = kerode::velocity(kernel, points, centers, weights);
  if (moments.size() == 0) return out;
  return out + kernel.total([&](const Term& term) {
    return term.scalar->dipole_sum(points, {centers, term.mix(moments), directions});
  });
}

Matrix Field::pullback(const Kernel& kernel, MatrixView points,
                       MatrixView covectors) const {
  if (moments.size() == 0)
    return velocity_pullback(kernel, points, centers, weights, covectors);
  const Index d = points.cols();
  require_shape("covectors", covectors, points.rows(), d);
  const Matrix jacobians = jacobian(kernel, points);
  Matrix out = Matrix::Zero(points.rows(), d);
  for (Index a = 0; a < d; ++a)
    out += covectors.col(a).asDiagonal() * jacobians.middleCols(a * d, d);
  return out;
}

Matrix Field::jacobian(const Kernel& kernel, MatrixView points) const {
  Matrix out = velocity_jacobian(kernel, points, centers, weights);
  if (moments.size() == 0) return out;
  return out + kernel.total([&](const Term& term) {
    return term.scalar->dipole_jacobian(points,
                                        {centers, term.mix(moments), directions});
  });
}

}  // namespace kerode
