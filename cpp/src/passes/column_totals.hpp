// What a pass adds up for each column of M, in float64 whatever the precision of its products.
#pragma once

#include <type_traits>

#include "base/compensated.hpp"
#include "input/centring.hpp"
#include "kernels/dispatch.hpp"
#include "platform/team.hpp"

namespace eigenpca {

struct ColumnTotals {
  Vector sums;     // of sqrt(w) * M: the weighted sum of the shifted column
  Vector squares;  // of M^2
  Vector peaks;    // the largest |M|, which tells a constant column from one that underflows
  // The norm of the vector of each block's squares: what random errors in blocks add up like. Only
  // from blocks of floats.
  Vector block_squares{};
};

// The totals of A, by a pass that does nothing else. Sparse rows are shifted in far columns only.
ColumnTotals column_totals(const Rows& rows, const Centring& centring, Team& team);

// Adds up blocks with an error that does not grow with their number. Threads may share one if they
// keep to different columns.
class Tallier {
 public:
  explicit Tallier(Index cols) : parts_(Matrix::Zero(kParts, cols)) {}

  // A block that has been multiplied by a gain is counted without it.
  template <class T>
  void add(kernels::Panels<T> block, Index rows, Span cols, const double* root_weights,
           double gain = 1) {
    measure(block, rows, cols, root_weights, false);
    if (gain != 1) {
      own(kBlockSums, cols) *= 1 / gain;
      own(kBlockSquares, cols) *= 1 / (gain * gain);
      own(kBlockPeaks, cols) *= 1 / gain;
    }
    keep(cols);
    if constexpr (std::is_same_v<T, float>)
      own(kSquaredSquares, cols) += own(kBlockSquares, cols).cwiseAbs2();
  }

  // The same in two steps, for a block that may yet be read again. Unless the block has been
  // multiplied by the root weights, `weights` are the weights themselves.
  template <class T>
  void measure(kernels::Panels<T> block, Index rows, Span cols, const double* weights,
               bool is_unweighted) {
    const auto at = [&](Index part) { return &parts_(part, cols.first); };
    kernels::active<T>().tally({block, rows, cols.count, weights, at(kBlockSums), at(kBlockSquares),
                                at(kBlockPeaks), is_unweighted && weights != nullptr});
  }
  double greatest_measured_squares(Span cols) { return own(kBlockSquares, cols).maxCoeff(); }
  void keep(Span cols) {
    fold(kSums, &parts_(kBlockSums, cols.first), cols);
    fold(kSquares, &parts_(kBlockSquares, cols.first), cols);
    own(kPeaks, cols) = own(kPeaks, cols).cwiseMax(own(kBlockPeaks, cols));
  }

  void merge(const Tallier& other) {
    for (const Index part : {kSums, kSquares}) {
      fold(part, other.parts_.row(part).data(), {0, parts_.cols()});
      parts_.row(part + 1) += other.parts_.row(part + 1);
    }
    parts_.row(kPeaks) = parts_.row(kPeaks).cwiseMax(other.parts_.row(kPeaks));
    parts_.row(kSquaredSquares) += other.parts_.row(kSquaredSquares);
  }

  ColumnTotals totals() const {
    return {parts_.row(kSums) + parts_.row(kSums + 1),
            parts_.row(kSquares) + parts_.row(kSquares + 1), parts_.row(kPeaks),
            parts_.row(kSquaredSquares).cwiseSqrt()};
  }

 private:
  // The rows of parts_. Each of the two totals is followed by its compensation.
  static constexpr Index kSums = 0, kSquares = 2, kPeaks = 4, kSquaredSquares = 5;
  static constexpr Index kBlockSums = 6, kBlockSquares = 7, kBlockPeaks = 8, kParts = 9;

  Eigen::Map<Vector> own(Index part, Span cols) { return {&parts_(part, cols.first), cols.count}; }

  void fold(Index part, const double* __restrict terms, Span cols) {
    double* __restrict high = &parts_(part, cols.first);
    double* __restrict low = &parts_(part + 1, cols.first);
    for (Index j = 0; j < cols.count; ++j) add_compensated(high[j], low[j], terms[j]);
  }

  Matrix parts_;
};

}  // namespace eigenpca
