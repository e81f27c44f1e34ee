// A trained warp: layers that each hold their own centers, applied to any points.
//
// Points go through all layers in small chunks, so memory does not grow with
// points x centers.
#pragma once

#include <vector>

#include "kerode/field.hpp"
#include "kerode/tableau.hpp"

namespace kerode {

struct Layer {
  double step;
  Tableau tableau;
  std::vector<Field> stages;
};

struct FlowJacobian {
  Matrix points;                // (M, d), warped
  Stack jacobians;              // (M, d, d)
  Vector smallest_determinant;  // (M): the least over the layers; <= 0 is a fold
};

struct FlowInverse {
  Matrix points;  // (M, d)
  Vector misses;  // (M): the largest distance that Newton's method left in a layer
};

class Flow {
 public:
  Flow(Kernel kernel, Index dimension, std::vector<Layer> layers);

  Matrix forward(MatrixView points) const;
  FlowJacobian jacobian(MatrixView points) const;

  // Undoes the layers in turn by damped Newton steps. Each starts from the center whose
  // image is nearest, which picks the data's branch where a layer folds far from it.
  FlowInverse inverse(MatrixView points) const;

 private:
  Matrix advance(const Layer& layer, MatrixView z) const;
  // Row i is the image of z_i, followed by the layer's Jacobian there: (M, d + d d).
  Matrix advance_with_jacobian(const Layer& layer, MatrixView z) const;
  Vector undo(const Layer& layer, MatrixView images, Matrix& z) const;

  template <class Body>
  void for_chunks(MatrixView points, const Body& body) const;

  Kernel kernel_;
  Index dimension_, n_centers_ = 0;
  std::vector<Layer> layers_;
};

}  // namespace kerode
