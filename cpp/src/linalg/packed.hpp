// Matrices in the kernels' panel layout, and their products on a team of threads.
#pragma once

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "linalg/aligned.hpp"
#include "platform/team.hpp"

namespace eigenpca {

template <class T>
class Packed {
 public:
  Packed() = default;

  // Space for rows x cols cells, not initialised.
  Packed(Index rows, Index cols)
      : rows_(rows),
        cols_(cols),
        width_(kernels::panel_width<T>()),
        // One line more, so that the panels do not all start in the same cache sets.
        panel_stride_(round_up(rows, kernels::kRowMultiple) * width_ + Aligned<T>::kCellsPerLine),
        memory_(ceil_div(cols, width_) * panel_stride_) {}

  static Packed of(const ConstMatrixRef& matrix) {
    Packed packed(matrix.rows(), matrix.cols());
    packed.set(matrix);
    return packed;
  }

  static Packed of_transposed(const ConstMatrixRef& matrix) {
    Packed packed(matrix.cols(), matrix.rows());
    packed.set_transposed(matrix);
    return packed;
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  // The block whose corner is (row, col), where col starts a panel.
  kernels::Panels<T> at(Index row = 0, Index col = 0) const {
    return {memory_.data() + col / width_ * panel_stride_ + row * width_, panel_stride_};
  }

  void set(const ConstMatrixRef& matrix, Index row = 0, Index col = 0) {
    copy(matrix.data(), matrix.rows(), matrix.cols(), matrix.outerStride(), 1, at(row, col));
  }

  void set_transposed(const ConstMatrixRef& matrix, Index row = 0, Index col = 0) {
    copy(matrix.data(), matrix.cols(), matrix.rows(), 1, matrix.outerStride(), at(row, col));
  }

 private:
  void copy(const double* source, Index rows, Index cols, Index row_stride, Index col_stride,
            kernels::Panels<T> out) const {
    kernels::active<T>().pack({source, false, rows, cols, row_stride, col_stride, true, nullptr,
                               nullptr, nullptr, nullptr, out, width_});
  }

  Index rows_ = 0;
  Index cols_ = 0;
  Index width_ = 1;
  Index panel_stride_ = 0;
  Aligned<T> memory_;
};

// The job totals += left * right, where left is totals.rows() x depth.
template <class T>
kernels::Product<T> product(kernels::Panels<T> left, kernels::Panels<T> right, Index depth,
                            MatrixRef totals) {
  return {left,          right,   totals.rows(), totals.cols(),        depth, false, false,
          totals.data(), nullptr, nullptr,       totals.outerStride(), {},    1};
}

// The job totals += left' * right, where left is depth x totals.rows().
template <class T>
kernels::Product<T> transposed_product(kernels::Panels<T> left, kernels::Panels<T> right,
                                       Index depth, MatrixRef totals) {
  kernels::Product<T> job = product(left, right, depth, totals);
  job.left_is_transposed = true;
  return job;
}

template <class T>
void run(kernels::Product<T> job, const kernels::Lookahead& ahead = {}) {
  job.ahead = ahead;
  kernels::active<T>().product(job);
}

// Shares out the longer side of the totals, so the result does not depend on the team's size.
template <class T>
void run(const kernels::Product<T>& job, Team& team) {
  const Index width = kernels::active<T>().panel_width;
  const int parts = team.parts(2.0 * job.rows * job.cols * job.depth);
  team.for_each(parts, parts, [&](Index part, int) {
    kernels::Product<T> own = job;
    if (job.cols >= job.rows) {
      const Span cols = stretch(part, parts, job.cols, width);
      if (cols.count == 0) return;
      own.cols = cols.count;
      own.right.data += cols.first / width * job.right.panel_stride;
      own.totals += cols.first;
    } else {
      const bool across = job.left_is_transposed;
      const Span rows = stretch(part, parts, job.rows, across ? width : kernels::kRowMultiple);
      if (rows.count == 0) return;
      own.rows = rows.count;
      own.left.data += across ? rows.first / width * job.left.panel_stride : rows.first * width;
      own.totals += rows.first * job.stride;
    }
    run(own);
  });
}

// left * right, and left * right'.
Matrix multiply(const ConstMatrixRef& left, const ConstMatrixRef& right, Team& team);
Matrix multiply_transposed(const ConstMatrixRef& left, const ConstMatrixRef& right, Team& team);

}  // namespace eigenpca
