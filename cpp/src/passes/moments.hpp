// Each column's mean and spread, from passes that shift by a guess and correct afterwards:
//   sum w (x - mean)^2 = sum w (x - shift)^2 - W (mean - shift)^2,     W = sum w.
// A pass is repeated with a better shift or factor if that cancels too much, or if its squares
// leave float64.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "input/centring.hpp"
#include "passes/column_totals.hpp"

namespace eigenpca {

// The most that dense squares may exceed their centred sum.
constexpr double kMostCancellation = 64;

struct Moments {
  Shift mean;    // 0 without centring
  Vector norms;  // sqrt(sum w (x - mean)^2); exactly 0 for a constant column
  double weight = 0;

  // Centres on the mean, with all factors 1.
  Centring centring() const;
};

// The power of two that brings the least root weight up to 1, so that weighting shrinks no cell.
double lift_for(const Rows& rows);

// Shifts dense rows by the mean of a few of them, which for a constant column is that constant.
// Sparse rows in memory are shifted only in the columns that look far.
// A rough guess is quicker where rows are few, and will do for moments but not for products.
enum class Guess : std::uint8_t { close, rough };
Centring guess_centring(const Rows& rows, bool center, Guess quality = Guess::close);

// Nothing if totals taken with this centring give accurate moments; else a better one.
// Throws if the rows are not finite, or no centring can help.
std::optional<Centring> better_centring(const Rows& rows, const Centring& centring,
                                        const ColumnTotals& totals, bool center, int attempt);

Moments moments_from(const Rows& rows, const Centring& centring, const ColumnTotals& totals,
                     bool center);

// Repeats that pass, changing the centring, until the totals can be trusted.
ColumnTotals trusted_totals(const Rows& rows, Centring& centring, bool center, Team& team);

// One index from each of `count` equal stretches of [0, length), the same on every call.
std::vector<Index> spread_at_random(Index count, Index length);
// For each column of sparse rows: how many of `count` rows, at most 255, have it stored.
std::vector<std::uint8_t> stored_in_sample(const Rows& rows, Index count);

}  // namespace eigenpca
