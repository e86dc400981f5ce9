// Projection and recovery, for input and output that have been checked against the model. Each
// returns false if a result is not finite, and leaves it to the caller to find out why.
#pragma once

#include <cstdint>

#include "model/state.hpp"

namespace eigenpca {

enum class Direction : std::uint8_t { project, recover };

// Dense rows, or sparse ones as if they were dense, with products in T.
template <class T>
bool map_blocks(const ModelState& model, Direction direction, const Rows& rows,
                const OutputView& out, Team& team);

// A few dense rows. Threads share out the result's columns.
template <class T>
bool map_row_by_row(const ModelState& model, Direction direction, const DenseView& in,
                    const OutputView& out, int threads);

template <class T>
bool project_sparse(const ModelState& model, const Rows& rows, const OutputView& out, Team& team);

}  // namespace eigenpca
