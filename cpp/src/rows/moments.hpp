// Each column's mean and spread, from passes that shift by a guess and correct afterwards:
//   sum w (x - mean)^2 = sum w (x - shift)^2 - W (mean - shift)^2,     W = sum w.
// A pass is repeated in a better frame if that cancels too much, or if its squares leave float64.
#pragma once

#include <optional>

#include "rows/column_totals.hpp"
#include "rows/frame.hpp"

namespace eigenpca {

struct Moments {
  Shift mean;    // 0 without centring
  Vector norms;  // sqrt(sum w (x - mean)^2); exactly 0 for a constant column
  double weight = 0;

  // Centres on the mean, with all factors 1.
  Frame frame() const;
};

// The power of two that brings the least root weight up to 1, so that weighting shrinks no cell.
double lift_for(const Rows& rows);

// Shifts dense rows by the mean of a few of them, which for a constant column is that constant.
Frame guess_frame(const Rows& rows, bool center);

// Nothing if totals taken in this frame give accurate moments; else a frame to take them in again.
// Throws if the rows are not finite, or no frame can help.
std::optional<Frame> better_frame(const Rows& rows, const Frame& frame, const ColumnTotals& totals,
                                  bool center, int attempt);

Moments moments_from(const Rows& rows, const Frame& frame, const ColumnTotals& totals, bool center);

// Repeats that pass, changing the frame, until the totals can be trusted.
ColumnTotals trusted_totals(const Rows& rows, Frame& frame, bool center, Team& team);

[[noreturn]] void refuse_range();

}  // namespace eigenpca
