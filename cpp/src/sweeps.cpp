#include "kerode/sweeps.hpp"

#include "kerode/field.hpp"

namespace kerode {

StateSweep state_sweep(const Kernel& kernel, const Tableau& tableau, VectorView steps,
                       MatrixView x, StackView weights) {
  const Index s = tableau.stages(), depth = steps.size() * s;
  require_shape("weights", weights, depth, x.rows(), x.cols());
  StateSweep out{Stack(depth + 1, x.rows(), x.cols()), Vector(depth)};
  Matrix z = x;
  for (Index l = 0; l < steps.size(); ++l) {
    z = tableau.advance(z, steps[l], [&](Index i, MatrixView point) {
      Matrix v = velocity(kernel, point, point, weights[l * s + i]);
      out.states.slice(l * s + i) = point;
      out.energies[l * s + i] = v.cwiseProduct(weights[l * s + i]).sum();
      return v;
    });
  }
  out.states.slice(depth) = z;
  return out;
}

CostateSweep costate_sweep(const Kernel& kernel, const Tableau& tableau,
                           VectorView steps, StackView states, StackView weights,
                           MatrixView final_costate, double gamma) {
  const Index layers = steps.size(), s = tableau.stages();
  const Index n = final_costate.rows(), d = final_costate.cols();
  require_shape("states", states, layers * s + 1, n, d);
  require_shape("weights", weights, layers * s, n, d);
  CostateSweep out{Stack(layers + 1, n, d), Stack(layers * s, n, d),
                   Stack(layers * s, n, d)};
  out.nodes.slice(layers) = final_costate;
  Stack forces(s, n, d);  // h b_i g_i
  for (Index l = layers - 1; l >= 0; --l) {
    out.nodes.slice(l) = out.nodes[l + 1];
    for (Index i = s - 1; i >= 0; --i) {
      const Index k = l * s + i;
      auto p = out.stages.slice(k);
      p = out.nodes[l + 1];
      for (Index j = i + 1; j < s; ++j)
        p += (tableau.a(j, i) / tableau.b[i]) * forces[j];
      const Matrix gradients =
          hamiltonian_gradients(kernel, states[k], out.stages[k], weights[k], gamma);
      forces.slice(i) = (steps[l] * tableau.b[i]) * gradients.leftCols(d);
      out.ascents.slice(k) = gradients.rightCols(d);
      out.nodes.slice(l) += forces[i];
    }
  }
  return out;
}

Stack stage_velocities(const Kernel& kernel, StackView states, StackView weights) {
  require(states.depth >= weights.depth, "states must be at least as deep as weights");
  require_shape("weights", weights, weights.depth, states.rows, states.cols);
  Stack out(weights.depth, weights.rows, weights.cols);
  for (Index k = 0; k < weights.depth; ++k)
    out.slice(k) = velocity(kernel, states[k], states[k], weights[k]);
  return out;
}

}  // namespace kerode
