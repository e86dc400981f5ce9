// Blocks of M as the lines of thin products. With B what those lines hold,
//   M = (B - 1 offset') diag(factor).
// Unweighted rows of floats are read where they lie, and shorter types are only turned into floats.
// The kernels then subtract the shift, as far as a T holds it. All else is copied by a Reader,
// which leaves neither offset nor factor.
#pragma once

#include <optional>

#include "input/reader.hpp"

namespace eigenpca {

// Whether each row's cells are adjacent and aligned, in this machine's byte order. Chunks are
// taken to be so; a pass looks at each for itself.
inline bool are_plain_rows(const Rows& rows) {
  if (rows.is_sparse() || rows.n_rows() == 0) return false;
  if (rows.chunked() != nullptr) return true;
  const Window window = rows.source().window({0, 1}, {0, 1});
  const DenseView& view = *window.cells.dense();
  return is_plain(view) && view.col_stride == size_of(view.type);
}

// Whether unscaled cells, times these factors, stay far within T's range.
template <class T>
bool are_tame(const Vector& factors) {
  constexpr double reach = std::is_same_v<T, float> ? 1e12 : 1e60;
  return factors.maxCoeff() < reach && factors.minCoeff() > 1 / reach;
}

// The shift as its nearest T, and the rest.
template <class T>
struct SplitShift {
  explicit SplitShift(const Shift& shift)
      : nearest(Plain<T>::of(shift.high.transpose())),
        rest((shift.high - nearest.map().transpose().template cast<double>()) + shift.middle +
             shift.low) {}

  Plain<T> nearest;
  Vector rest;
};

template <class T>
bool can_stay_in_place(const Rows& rows) {
  return !rows.is_weighted() && are_plain_rows(rows) &&
         (is_exact_in_float(rows.type()) || rows.type() == type_of<T>());
}

// What the readers of a pass share.
template <class T>
struct LineSource {
  bool is_in_place() const { return shift != nullptr; }

  const Oriented matrix;
  const T* shift = nullptr;  // the nearest T to it, if the rows are read in place
};

// That, with the corrections for what rows in place leave out.
template <class T>
class LineForm : public LineSource<T> {
 public:
  using LineSource<T>::matrix;

  explicit LineForm(const Oriented& given) : LineSource<T>{given} {
    if (can_read_in_place(given)) this->shift = shift_.emplace(given.centring.shift).nearest.data();
  }

  static bool can_read_in_place(const Oriented& matrix) {
    return !matrix.transposed && can_stay_in_place<T>(matrix.rows) &&
           are_tame<T>(matrix.centring.factor);
  }

  // With U = V diag(factor), M V' = B U' - 1 (U offset)'. Returns U, and that correction.
  std::pair<Plain<T>, Eigen::RowVectorXd> prepared(const ConstMatrixRef& vectors) const {
    if (!shift_) return {Plain<T>::of(vectors), Eigen::RowVectorXd::Zero(vectors.rows())};
    auto scaled = Plain<T>::of(vectors * matrix.centring.factor.asDiagonal());
    Eigen::RowVectorXd correction(vectors.rows());
    for (Index i = 0; i < vectors.rows(); ++i) {
      correction[i] = scaled.map().row(i).template cast<double>().dot(shift_->rest);
    }
    return {std::move(scaled), std::move(correction)};
  }

  // From C B and C 1 to C M.
  void finish(Matrix& combinations, const Vector& sums) const {
    for (Index i = 0; shift_ && i < sums.size(); ++i) {
      auto row = combinations.row(i).transpose();
      row = (row - sums[i] * shift_->rest).cwiseProduct(matrix.centring.factor);
    }
  }

 private:
  std::optional<SplitShift<T>> shift_;
};

// One for each thread.
template <class T>
class LineReader {
 public:
  // For blocks of at most this size.
  LineReader(const LineSource<T>& source, Index rows, Index cols)
      : source_(source), reader_(source.matrix, rows, cols) {
    if (source.is_in_place() && is_short(source.matrix.rows.type()))
      floats_ = Plain<float>(std::min(rows, source.matrix.length()), cols);
  }

  // Valid until the next read.
  kernels::Lines<T> read(Span rows, Span cols) {
    if (!source_.is_in_place()) return lines_of<T>(reader_.read_plain(rows, cols));
    window_ = source_.matrix.rows.source().window(rows, cols);
    const DenseView& view = *window_->cells.dense();
    if (is_short(view.type)) {
      for (Index i = 0; i < rows.count; ++i)
        read_line(along_row(view, i, window_->local(cols).first), cols.count, floats_.row(i));
      return lines_of<T>(floats_.corner(rows.count, cols.count), source_.shift + cols.first);
    }
    return {address(view, 0, window_->local(cols).first),
            view.type == Type::float32,
            rows.count,
            cols.count,
            view.row_stride / size_of(view.type),
            source_.shift + cols.first};
  }

  // What to prefetch for a later block. Lines in place fetch themselves.
  kernels::Lookahead locate(Span rows, Span cols) const {
    const kernels::Lookahead ahead = source_.matrix.locate(rows, cols);
    return source_.is_in_place() && floats_.rows() == 0 ? kernels::Lookahead{} : ahead;
  }

 private:
  const LineSource<T>& source_;
  Reader<T> reader_;
  std::optional<Window> window_;
  Plain<float> floats_;
};

}  // namespace eigenpca
