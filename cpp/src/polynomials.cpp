#include "kerode/polynomials.hpp"

#include <algorithm>
#include <cmath>

#include "kerode/checks.hpp"
#include "kerode/parallel.hpp"

namespace kerode {

PolynomialBasis::PolynomialBasis(Family family, MatrixView exponents, VectorView center,
                                 VectorView half_width)
    : family_(family), center_(center), half_width_(half_width) {
  require(exponents.size() > 0, "exponents must not be empty");
  require((exponents.array() >= 0).all() && (exponents.array() <= 1000).all(),
          "exponents must lie between 0 and 1000");
  require_shape("center", center, exponents.cols());
  require_shape("half_width", half_width, exponents.cols());
  exponents_ = exponents.cast<int>();
  norms_ = Vector::Ones(exponents_.maxCoeff() + 1);
  if (family == Family::kLegendre) {
    for (Index n = 0; n < norms_.size(); ++n)
      norms_[n] = std::sqrt(2.0 * static_cast<double>(n) + 1);
  }
}

// P_{n+1} = a t P_n - b P_{n-1}, differentiated r times by Leibniz's rule.
void PolynomialBasis::tabulate(double coordinate, Index axis, int order,
                               Eigen::Map<Matrix> table) const {
  const double rate = 1 / half_width_[axis], t = (coordinate - center_[axis]) * rate;
  for (int r = 0; r <= order; ++r) table(r, 0) = r == 0 ? 1 : 0;
  for (int n = 0; n + 1 < table.cols(); ++n) {
    const double b = family_ == Family::kLegendre ? n / (n + 1.0) : 0, a = 1 + b;
    for (int r = 0; r <= order; ++r) {
      const double lower_order = r > 0 ? r * rate * table(r - 1, n) : 0;
      table(r, n + 1) =
          a * (t * table(r, n) + lower_order) - (n > 0 ? b * table(r, n - 1) : 0);
    }
  }
  for (int r = 0; r <= order; ++r) {
    for (Index n = 1; n < table.cols(); ++n) table(r, n) *= norms_[n];
  }
}

Matrix PolynomialBasis::evaluate(MatrixView z, int order) const {
  const Index n = z.rows(), d = dimension(), m = size();
  require(order >= 0 && order <= 2, "order must be 0, 1 or 2");
  require_shape("points", z, n, d);
  const Index partials = order == 0 ? 1 : order == 1 ? d : d * d;
  constexpr Index kRows = 256;
  Matrix out = Matrix::Ones(n, partials * m);
  parallel_for(
      chunks(n, kRows), threads_for(flops(20, out.size(), d)), [&](Index chunk) {
        Stack tables(d, order + 1, norms_.size());
        for (Index i = chunk * kRows; i < std::min(n, (chunk + 1) * kRows); ++i) {
          for (Index axis = 0; axis < d; ++axis)
            tabulate(z(i, axis), axis, order, tables.slice(axis));
          for (Index partial = 0; partial < partials; ++partial) {
            const Index inner = order > 0 ? partial % d : -1,
                        outer = order > 1 ? partial / d : -1;
            double* values = &out(i, partial * m);
            for (Index axis = 0; axis < d; ++axis) {
              const int r =
                  static_cast<int>(axis == inner) + static_cast<int>(axis == outer);
              const double* factors = tables[axis].row(r).data();
              for (Index j = 0; j < m; ++j) values[j] *= factors[exponents_(j, axis)];
            }
          }
        }
      });
  return out;
}

}  // namespace kerode
