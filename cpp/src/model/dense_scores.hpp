// The scores of dense rows by thin products, which pack neither the rows nor the components.
#pragma once

#include <functional>

#include "model/state.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {

// Is given a block, the first component that the scores are of, and those. They are not whitened.
using TakeScores = std::function<void(const Block&, Index first, Matrix& scores)>;

// Takes the products in T, and the blocks in up to team.size() stretches. Unless
// `keeps_rows_whole`, the threads may share out the components instead.
template <class T>
void score_dense_rows(const ModelState& model, const Rows& rows, bool keeps_rows_whole, Team& team,
                      const TakeScores& take);

}  // namespace eigenpca
