#include "kerode/lu.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kerode/dense.hpp"
#include "kerode/parallel.hpp"
#include "kerode/simd.hpp"

// Eigen's LU and triangular solves spend most of their time packing at these sizes.
// Here every step is one update of rows in place, by a micro-kernel that packs nothing.
namespace kerode {
namespace {

constexpr Index kLuPanel = 8;
constexpr int kUpdateRows = simd::kLanes == 8 ? 4 : 3;

// A matrix, or its transpose, from some entry on.
struct Strided {
  const double* data;
  Index down, across;

  double operator()(Index i, Index k) const { return data[i * down + k * across]; }
  Strided from(Index i, Index k) const {
    return {data + i * down + k * across, down, across};
  }
};

// out -= left right, where the rows of `right` and `out` are `stride` apart.
struct RowUpdate {
  Strided left;
  const double* right;
  double* out;
  Index stride, depth;

  template <class Lanes, int Rows, int Packs>
  void tile(Index row, Index col) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the last strips are plain doubles.
    constexpr Index kWidth = sizeof(Lanes) / sizeof(double);
    Lanes sum[Rows][Packs] = {}, x;
    for (Index k = 0; k < depth; ++k) {
      for (int p = 0; p < Packs; ++p) {
        std::memcpy(&x, right + k * stride + col + p * kWidth, sizeof x);
        for (int r = 0; r < Rows; ++r) sum[r][p] += left(row + r, k) * x;
      }
    }
    for (int r = 0; r < Rows; ++r) {
      for (int p = 0; p < Packs; ++p) {
        double* target = out + (row + r) * stride + col + p * kWidth;
        std::memcpy(&x, target, sizeof x);
        x -= sum[r][p];
        std::memcpy(target, &x, sizeof x);
      }
    }
  }

  // Takes strips of this width while they fit, and returns the first column left.
  template <class Lanes, int Packs>
  Index strips(Index rows, Index col, Index cols) const {
    constexpr Index kWidth = Packs * sizeof(Lanes) / sizeof(double);
    for (; col + kWidth <= cols; col += kWidth) {
      Index row = 0;
      for (; row + kUpdateRows <= rows; row += kUpdateRows)
        tile<Lanes, kUpdateRows, Packs>(row, col);
      for (; row < rows; ++row) tile<Lanes, 1, Packs>(row, col);
    }
    return col;
  }

  void run(Index rows, Index cols) const {
    using Wide = double __attribute__((vector_size(8 * simd::kLanes)));
    using Half = double __attribute__((vector_size(4 * simd::kLanes)));
    constexpr Index kPiece = 128;  // Rows of `right` that stay in the cache.
    for (Index k = 0; k < depth; k += kPiece) {
      const RowUpdate piece{left.from(0, k), right + k * stride, out, stride,
                            std::min(kPiece, depth - k)};
      Index col = piece.strips<Wide, kUpdateRows>(rows, 0, cols);
      col = piece.strips<Wide, 2>(rows, col, cols);
      col = piece.strips<Wide, 1>(rows, col, cols);
      col = piece.strips<Half, 1>(rows, col, cols);
      piece.strips<double, 1>(rows, col, cols);
    }
  }
};

// x <- T^-1 x on `cols` columns, for the lower or upper triangle T of `t`, by halves.
struct Substitution {
  Strided t;
  bool lower, unit_diagonal;
  double* x;
  Index stride, cols;

  void run(Index first, Index count) const {
    if (count == 1) {
      if (!unit_diagonal)
        Eigen::Map<Vector>(x + first * stride, cols) *= 1 / t(first, first);
      return;
    }
    const Index head = count > 8 ? chunks(count, 8) * 4 : count / 2;
    const Index early = lower ? first : first + head,
                late = lower ? first + head : first;
    const Index n_early = lower ? head : count - head;
    run(early, n_early);
    RowUpdate{t.from(late, early), x + early * stride, x + late * stride, stride,
              n_early}
        .run(count - n_early, cols);
    run(late, count - n_early);
  }
};

void substitute_both(Strided t, bool unit_lower, Matrix& x) {
  const Index n = x.rows();
  const int threads = threads_for(flops(n, n, x.cols()));
  const Index width = std::min<Index>(chunks(x.cols(), 16 * threads) * 16, 256);
  parallel_for(chunks(x.cols(), width), threads, [&](Index band) {
    double* data = x.data() + band * width;
    const Index cols = std::min(width, x.cols() - band * width);
    Substitution{t, true, unit_lower, data, x.cols(), cols}.run(0, n);
    Substitution{t, false, !unit_lower, data, x.cols(), cols}.run(0, n);
  });
}

}  // namespace

void Lu::factor(MatrixView matrix) {
  lu_ = matrix;
  rows_.resize(matrix.rows());
  std::iota(rows_.begin(), rows_.end(), 0);
  factor_panel(0, matrix.rows());
}

// Factors these columns, from the diagonal down, by halves.
void Lu::factor_panel(Index first, Index count) {
  const Index n = lu_.rows();
  if (count > kLuPanel) {
    if (count > 16 * kLuPanel) poll_cancel();
    const Index head = chunks(count, 2 * kLuPanel) * kLuPanel, middle = first + head;
    const Strided t{lu_.data(), n, 1};
    factor_panel(first, head);
    Substitution{t, true, true, &lu_(0, middle), n, count - head}.run(first, head);
    RowUpdate{t.from(middle, first), &lu_(first, middle), &lu_(middle, middle), n, head}
        .run(n - middle, count - head);
    factor_panel(middle, count - head);
    return;
  }
  // A transposed copy puts the columns in the lanes.
  const Index height = n - first;
  Matrix panel = lu_.block(first, first, height, count).transpose();
  for (Index k = 0; k < count; ++k) {
    const double* column = panel.row(k).data();
    const double largest = panel.row(k).tail(height - k).cwiseAbs().maxCoeff();
    Index best = k;
    while (best + 1 < height && std::abs(column[best]) < largest) ++best;
    if (best != k) {
      panel.col(k).swap(panel.col(best));
      lu_.row(first + k).swap(lu_.row(first + best));
      std::swap(rows_[first + k], rows_[first + best]);
    }
    const Index rest = height - k - 1;
    panel.row(k).tail(rest) *= 1 / column[k];
    for (Index j = k + 1; j < count; ++j)
      panel.row(j).tail(rest) -= panel(j, k) * panel.row(k).tail(rest);
  }
  lu_.block(first, first, height, count) = panel.transpose();
}

Matrix Lu::solve(const Matrix& b) const {
  Matrix x(b.rows(), b.cols());
  for (Index i = 0; i < b.rows(); ++i) x.row(i) = b.row(rows_[i]);
  substitute_both({lu_.data(), lu_.cols(), 1}, true, x);
  return x;
}

Matrix Lu::solve_transposed(const Matrix& b) const {
  Matrix y = b, x(b.rows(), b.cols());
  substitute_both({lu_.data(), 1, lu_.cols()}, false, y);
  for (Index i = 0; i < b.rows(); ++i) x.row(rows_[i]) = y.row(i);
  return x;
}

Vector Lu::solve_transposed(Vector b) const {
  const Index n = b.size();
  for (Index i = 0; i < n; ++i) {
    b[i] /= lu_(i, i);
    b.tail(n - i - 1) -= b[i] * lu_.row(i).tail(n - i - 1).transpose();
  }
  Vector x(n);
  for (Index i = n - 1; i >= 0; --i) {
    x[rows_[i]] = b[i];
    b.head(i) -= b[i] * lu_.row(i).head(i).transpose();
  }
  return x;
}

Matrix symmetric_product(MatrixView a, MatrixView b) {
  constexpr Index kBand = 16;
  const Index n = a.cols();
  Matrix out = Matrix::Zero(n, n);
  parallel_for(chunks(n, kBand), threads_for(flops(n, n, a.rows())), [&](Index band) {
    const Index first = band * kBand;
    RowUpdate{
        {a.data() + first, 1, n}, b.data() + first, &out(first, first), n, a.rows()}
        .run(std::min(kBand, n - first), n - first);
  });
  out = -out;
  mirror_upper(out);
  return out;
}

}  // namespace kerode
