// The right operand R of map_blocks.cpp, and whether it is balanced for Winograd's product.
#pragma once

#include "model/state.hpp"

namespace eigenpca {

// Whether the model is one for that product, and the longest centred row that it may take.
bool suits_balancing(const ModelState& model);
double longest_balanced(const ModelState& model);

// Unless the model is huge, it keeps them; otherwise they are made in `own`.
template <class T>
const PackedComponents<T>& components_for(const ModelState& model, bool recovers,
                                          PackedComponents<T>& own);

}  // namespace eigenpca
