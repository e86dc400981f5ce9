// A stream's rows are gone by the time it is fitted, so its check is made in links: each batch's
// scatter against the batch, the root of the sum against the sum, and the model against that root.
#pragma once

#include "stream/sum_of_squares.hpp"

namespace eigenpca {

// Whether the addend is the scatter of these rows about the moments' mean, within its error bound.
bool matches_rows(const Addend& addend, const Rows& rows, Centring centring, Team& team);

// Whether root'root is this scatter, within its error bound.
bool matches_root(const Matrix& lower, const ErrorBound& error, const Matrix& root);

}  // namespace eigenpca
