// The scores of sparse rows from their stored entries: with B and the offset o as SparseReader
// gives them and R = diag(1 / scale) V', they are B R - o'R.
#pragma once

#include <functional>

#include "input/sparse_reader.hpp"
#include "model/state.hpp"

namespace eigenpca {

// A block of rows as the model sees them.
struct Scored {
  Span rows;
  Matrix scores;           // not whitened
  Vector squared_lengths;  // of the centred and scaled rows
};

// The row centred and scaled, with its zeros filled in.
Vector standardised_row(const ModelState& model, const Rows& rows, Index row);

// Calls action(stretch, block) for every block, in up to team.size() stretches.
template <class T>
void score_sparse_rows(const ModelState& model, const Rows& rows, Team& team,
                       const std::function<void(Index, Scored&)>& action);

}  // namespace eigenpca
