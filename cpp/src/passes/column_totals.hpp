// What a pass adds up for each column of M, in float64 whatever the precision of its products.
#pragma once

#include "kernels/dispatch.hpp"
#include "platform/team.hpp"

#include "base/compensated.hpp"
#include "input/centring.hpp"

namespace eigenpca {

struct ColumnTotals {
  Vector sums;     // of sqrt(w) * M: the weighted sum of the shifted column
  Vector squares;  // of M^2
  Vector peaks;    // the largest |M|, which tells a constant column from one that underflows
};

// The totals of A, by a pass that does nothing else. Sparse rows are shifted in far columns only.
ColumnTotals column_totals(const Rows& rows, const Centring& centring, Team& team);

// Adds up blocks with an error that does not grow with their number. Threads may share one if they
// keep to different columns.
class Tallier {
 public:
  explicit Tallier(Index cols) : parts_(Matrix::Zero(kParts, cols)) {}

  template <class T>
  void add(kernels::Panels<T> block, Index rows, Span cols, const double* root_weights) {
    const auto at = [&](Index part) { return &parts_(part, cols.first); };
    kernels::active<T>().tally({block, rows, cols.count, root_weights, at(kBlockSums),
                                at(kBlockSquares), at(kBlockPeaks)});
    fold(kSums, at(kBlockSums), cols);
    fold(kSquares, at(kBlockSquares), cols);
    auto peaks = parts_.row(kPeaks).segment(cols.first, cols.count);
    peaks = peaks.cwiseMax(parts_.row(kBlockPeaks).segment(cols.first, cols.count));
  }

  void merge(const Tallier& other) {
    for (const Index part : {kSums, kSquares}) {
      fold(part, other.parts_.row(part).data(), {0, parts_.cols()});
      parts_.row(part + 1) += other.parts_.row(part + 1);
    }
    parts_.row(kPeaks) = parts_.row(kPeaks).cwiseMax(other.parts_.row(kPeaks));
  }

  ColumnTotals totals() const {
    return {parts_.row(kSums) + parts_.row(kSums + 1),
            parts_.row(kSquares) + parts_.row(kSquares + 1), parts_.row(kPeaks)};
  }

 private:
  // The rows of parts_. Each of the two totals is followed by its compensation.
  static constexpr Index kSums = 0, kSquares = 2, kPeaks = 4;
  static constexpr Index kBlockSums = 5, kBlockSquares = 6, kBlockPeaks = 7, kParts = 8;

  void fold(Index part, const double* __restrict terms, Span cols) {
    double* __restrict high = &parts_(part, cols.first);
    double* __restrict low = &parts_(part + 1, cols.first);
    for (Index j = 0; j < cols.count; ++j) add_compensated(high[j], low[j], terms[j]);
  }

  Matrix parts_;
};

}  // namespace eigenpca
