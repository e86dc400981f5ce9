// Matrices as the kernels' thin products take them, unpacked, and those products on a team.
#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/dispatch.hpp"
#include "linalg/aligned.hpp"
#include "platform/team.hpp"

namespace eigenpca {

template <class T>
using StridedMap = Eigen::Map<RowMatrix<T>, 0, Eigen::OuterStride<>>;

// A row-major matrix whose rows start on cache lines, and can be read in whole vectors.
template <class T>
class Plain {
 public:
  Plain() = default;

  // Space for rows x cols cells, not initialised.
  Plain(Index rows, Index cols)
      : rows_(rows), cols_(cols), stride_(stride_for(cols)), memory_(rows * stride_) {
    const Index read = round_up(cols, kernels::kRowMultiple);
    StridedMap<T>(data() + cols, rows, read - cols, stride_).setZero();
  }

  template <class Dense>
  static Plain of(const Dense& matrix) {
    Plain plain(matrix.rows(), matrix.cols());
    plain.map() = matrix.template cast<T>();
    return plain;
  }

  // Fills the corner, quicker than Eigen casts. A packed block with no gap between its panels has
  // plain rows.
  void set(const StridedMap<double>& cells) const {
    kernels::active<T>().pack({cells.data(),
                               false,
                               cells.rows(),
                               cells.cols(),
                               cells.outerStride(),
                               1,
                               true,
                               nullptr,
                               nullptr,
                               nullptr,
                               nullptr,
                               {data(), kernels::panel_width<T>()},
                               stride_});
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index stride() const { return stride_; }
  T* data() const { return memory_.data(); }
  T* row(Index index) const { return data() + index * stride_; }
  StridedMap<T> map() const { return corner(rows_, cols_); }
  StridedMap<T> corner(Index rows, Index cols) const { return {data(), rows, cols, stride_}; }

 private:
  // Rows a multiple of a page apart would all fall in the same cache sets.
  static Index stride_for(Index cols) {
    constexpr Index line = Aligned<T>::kCellsPerLine;
    const Index stride = round_up(cols, line);
    return stride % (32 * line) == 0 ? stride + line : stride;
  }

  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 0;
  Aligned<T> memory_;
};

// The rows of a row-major matrix of floats or doubles, or of a block of one, for products in T.
template <class T, class Dense>
kernels::Lines<T> lines_of(const Dense& matrix, const T* shift = nullptr) {
  constexpr bool is_float = std::is_same_v<typename Dense::Scalar, float>;
  static_assert(is_float || std::is_same_v<T, double>);
  return {matrix.data(), is_float, matrix.rows(), matrix.cols(), matrix.outerStride(), shift};
}

template <class T>
kernels::Lines<T> part_of(kernels::Lines<T> lines, Span rows, Span cols) {
  const Index size = lines.is_float ? sizeof(float) : sizeof(double);
  lines.first =
      static_cast<const char*>(lines.first) + (rows.first * lines.stride + cols.first) * size;
  lines.count = rows.count;
  lines.length = cols.count;
  if (lines.shift != nullptr) lines.shift += cols.first;
  return lines;
}

// totals += X V', for lines X and row-major vectors V.
template <class T, class Dense>
void add_dots(const kernels::Lines<T>& lines, const Dense& vectors, MatrixRef totals,
              const kernels::Lookahead& ahead = {}) {
  kernels::active<T>().dots({lines, vectors.data(), vectors.rows(), vectors.outerStride(),
                             totals.data(), totals.outerStride(), ahead});
}

// totals += C'X, for lines X and coefficients C: a Plain's columns, from a multiple of 8 on.
template <class T, class Dense>
void add_combinations(const kernels::Lines<T>& lines, const Dense& coefficients, MatrixRef totals) {
  kernels::active<T>().combinations({lines,
                                     coefficients.data(),
                                     coefficients.cols(),
                                     coefficients.outerStride(),
                                     totals.data(),
                                     totals.outerStride(),
                                     {}});
}

// Both share out the totals, so their results do not depend on the team's size.
template <class T>
void add_dots(const kernels::Lines<T>& lines, const Plain<T>& vectors, MatrixRef totals,
              Team& team) {
  const int parts = team.parts(2.0 * lines.count * lines.length * vectors.rows());
  team.for_each(parts, parts, [&](Index part, int) {
    const Span rows = stretch(part, parts, lines.count);
    add_dots(part_of(lines, rows, {0, lines.length}), vectors.map(),
             totals.middleRows(rows.first, rows.count));
  });
}

template <class T>
void add_combinations(const kernels::Lines<T>& lines, const Plain<T>& coefficients,
                      MatrixRef totals, Team& team) {
  const int parts = team.parts(2.0 * lines.count * lines.length * coefficients.cols());
  team.for_each(parts, parts, [&](Index part, int) {
    const Span cols = stretch(part, parts, lines.length, kernels::panel_width<T>());
    add_combinations(part_of(lines, {0, lines.count}, cols), coefficients.map(),
                     totals.middleCols(cols.first, cols.count));
  });
}

}  // namespace eigenpca
