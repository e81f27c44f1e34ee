#include "kerode/tangent.hpp"

#include "kerode/cholesky.hpp"
#include "kerode/field.hpp"
#include "kerode/gram.hpp"
#include "kerode/memory.hpp"
#include "kerode/parallel.hpp"

namespace kerode {
namespace {

// Checks the shapes and returns the number of outputs.
Index count_outputs(const Kernel& kernel, Index layers, Tangents rows) {
  require(layers > 0, "the tangent kernel needs at least one layer");
  const Index q = rows.covectors.depth / layers, n = rows.states.rows,
              d = rows.states.cols;
  require_shape("states", rows.states, layers + 1, n, d);
  require_shape("covectors", rows.covectors, layers * q, n, d);
  kernel.check(rows.states[0], rows.states[0]);
  return q;
}

}  // namespace

void EulerFlow::check(MatrixView points) const {
  require(steps.size() > 0, "the flow needs at least one layer");
  require(centers.depth >= steps.size(), "centers must hold every layer");
  require_shape("weights", weights, steps.size(), centers.rows, centers.cols);
  kernel.check(points, centers[0]);
}

Stack transport(const EulerFlow& flow, MatrixView x) {
  flow.check(x);
  Stack states(flow.steps.size() + 1, x.rows(), x.cols());
  states.slice(0) = x;
  for (Index l = 0; l < flow.steps.size(); ++l) {
    const MatrixView z = l == 0 ? x : states[l];  // x itself may be the centers.
    states.slice(l + 1) =
        z + flow.steps[l] * velocity(flow.kernel, z, flow.centers[l], flow.weights[l]);
  }
  return states;
}

Stack pull_back(const EulerFlow& flow, StackView states, StackView slopes) {
  const Index layers = flow.steps.size(), q = slopes.depth;
  require_shape("states", states, layers + 1, slopes.rows, slopes.cols);
  flow.check(states[0]);
  Stack covectors(layers * q, slopes.rows, slopes.cols);
  for (Index o = 0; o < q; ++o) {
    covectors.slice((layers - 1) * q + o) = slopes[o];
    for (Index l = layers - 1; l > 0; --l) {
      const MatrixView a = covectors[l * q + o];
      covectors.slice((l - 1) * q + o) =
          a + flow.steps[l] * velocity_pullback(flow.kernel, states[l], flow.centers[l],
                                                flow.weights[l], a);
    }
  }
  return covectors;
}

Matrix tangent_gram(const Kernel& kernel, VectorView steps, Tangents rows,
                    Tangents columns, bool upper) {
  const Index q = count_outputs(kernel, steps.size(), rows);
  require(q == count_outputs(kernel, steps.size(), columns),
          "the sets differ in outputs");
  kernel.check(rows.states[0], columns.states[0]);
  const Index m = rows.states.rows, n = columns.states.rows;
  Matrix theta = large_matrix(q * m, q * n);
  theta.setZero();
  for (Index l = 0; l < steps.size(); ++l) {
    for (const Term& term : kernel.terms()) {
      for (Index right = 0; right < q; ++right) {
        const Matrix mixed = term.mix(columns.covectors[l * q + right]);
        for (Index left = 0; left < (upper ? right + 1 : q); ++left) {
          term.scalar->add_gram(steps[l], rows.states[l], columns.states[l],
                                {rows.covectors[l * q + left], mixed},
                                upper && left == right,
                                theta.block(left * m, right * n, m, n));
        }
      }
    }
  }
  return theta;
}

Vector tangent_diagonal(const Kernel& kernel, VectorView steps, Tangents rows) {
  const Index q = count_outputs(kernel, steps.size(), rows), n = rows.states.rows;
  Vector diagonal = Vector::Zero(q * n);
  for (Index l = 0; l < steps.size(); ++l) {
    for (const Term& term : kernel.terms()) {
      const Vector k = steps[l] * term.scalar->diagonal(rows.states[l]);
      for (Index o = 0; o < q; ++o) {
        const MatrixView a = rows.covectors[l * q + o];
        diagonal.segment(o * n, n) +=
            k.cwiseProduct(a.cwiseProduct(term.mix(a)).rowwise().sum());
      }
    }
  }
  return diagonal;
}

Recentered recenter(const EulerFlow& flow, double jitter,
                    std::optional<StackView> paths) {
  require(flow.centers.depth > 0 && flow.centers.rows > 0, "centers must not be empty");
  flow.check(flow.centers[0]);
  const Index layers = flow.steps.size(), n = flow.centers.rows, d = flow.centers.cols;
  Recentered out{{Stack(layers + 1, n, d), Vector(layers)}, Stack(layers, n, d)};
  Stack& states = out.sweep.states;
  states.slice(0) = flow.centers[0];
  for (Index l = 1; paths && l <= layers; ++l) states.slice(l) = (*paths)[l];
  // Given the paths, layers are independent. Large factors have threads of their own.
  const int threads = paths && n < 512 ? threads_for(flops(layers, n, n, n) / 3) : 1;
  parallel_for(layers, threads, [&](Index l) {
    const MatrixView z = l == 0 ? flow.centers[0] : states[l], old = flow.weights[l];
    Matrix u = paths ? Matrix((states[l + 1] - z) / flow.steps[l])
                     : velocity(flow.kernel, z, flow.centers[l], old);
    auto weights = out.weights.slice(l);
    weights = old;
    if (l > 0) {
      const Index size = flow.kernel.is_scalar() ? n : n * d;
      const double e = jitter * mean_diagonal(flow.kernel, z);
      const Matrix right = u + e * old;
      const Matrix solved =
          factor_gram(flow.kernel, z, Vector(Vector::Constant(size, e)))
              .solve({right.data(), size, n * d / size});
      weights = MatrixView(solved.data(), n, d);
      u -= e * (weights - old);  // K new, without another product.
    }
    out.sweep.energies[l] = u.cwiseProduct(weights).sum();
    if (!paths) states.slice(l + 1) = z + flow.steps[l] * u;
  });
  return out;
}

}  // namespace kerode
