// The scores of dense rows by thin products, which pack neither the rows nor the components.
#pragma once

#include <functional>

#include "model/state.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {

// Calls action(block, scores) for every block, in up to team.size() stretches. The scores are not
// whitened, and their products are taken in T.
template <class T>
void score_dense_rows(const ModelState& model, const Rows& rows, Team& team,
                      const std::function<void(const Block&, Matrix&)>& action);

}  // namespace eigenpca
