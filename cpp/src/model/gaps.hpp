// Fills gaps with their expected values under probabilistic PCA (Tipping and Bishop, 1999).
//
// A centred and scaled row has the covariance V'(diag(v) - noise I) V + noise I, for components V
// of variances v. Its inverse is (I - U'U) / noise, with U = diag(sqrt(1 - noise / v)) V. So with a
// the row, zeros in its gaps, and B the columns of U at those, they are expected to be
//   inverse(I - B'B) B' U a  =  B' inverse(I - B B') U a.
// The smaller of the two systems is solved, once for all the rows that have the same gaps.
#pragma once

#include "model/state.hpp"

namespace eigenpca {

// Writes the rows with each NaN filled from the model's first `count` components, but for those of
// columns that it left out. `noise` is the variance in each direction that those components leave.
void fill_gaps(const ModelState& model, Index count, double noise, const Rows& rows,
               const OutputView& out, Team& team);

}  // namespace eigenpca
