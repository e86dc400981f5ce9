// A batch's part of a stream's scatter, from cells rounded to 16 bits.
#pragma once

#include <cstdint>
#include <optional>

#include "stream/sum_of_squares.hpp"

namespace eigenpca {

struct RoundedBatch {
  Addend addend;  // with the row that pooling adds
  Shift mean;
};

// What such a batch is expected to bring, if its rows are like those of a scatter of `n_before`.
RoundedRows expected_rounding(const Matrix& lower, Index n_before, Index n_rows);

// `share` is the rows' of the weight, once they have joined those with this mean; at most a half.
// Nothing if their products leave the range, or fail the check.
std::optional<RoundedBatch> rounded_batch(const Rows& rows, const Shift& mean, double share,
                                          std::uint64_t seed, Team& team);

}  // namespace eigenpca
