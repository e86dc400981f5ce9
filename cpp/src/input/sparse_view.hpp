// Reading compressed sparse rows of either index type.
#pragma once

#include <algorithm>
#include <cstdint>

#include "input/cells.hpp"
#include "platform/team.hpp"

namespace eigenpca {

// Calls action(starts, columns) with the view's index arrays as typed pointers.
template <class Action>
auto with_indices(const SparseView& view, const Action& action) {
  if (view.index_type == Type::int32) {
    return action(static_cast<const std::int32_t*>(view.starts),
                  static_cast<const std::int32_t*>(view.columns));
  }
  return action(static_cast<const std::int64_t*>(view.starts),
                static_cast<const std::int64_t*>(view.columns));
}

inline Index start_of(const SparseView& view, Index row) {
  return with_indices(view, [&](const auto* starts, const auto*) { return Index{starts[row]}; });
}

inline Index column_of(const SparseView& view, Index entry) {
  return with_indices(view,
                      [&](const auto*, const auto* columns) { return Index{columns[entry]}; });
}

inline Line values_from(const SparseView& view, Index entry) {
  const Index size = size_of(view.type);
  return {static_cast<const char*>(view.values) + entry * size, view.type, size, false};
}

// The entries of a row that lie in these columns.
inline Span entries_in(const SparseView& view, Index row, Span cols) {
  return with_indices(view, [&](const auto* starts, const auto* columns) {
    const auto* const end = columns + starts[row + 1];
    const auto* const first = std::lower_bound(columns + starts[row], end, cols.first);
    return Span{first - columns, std::lower_bound(first, end, cols.end()) - first};
  });
}

// Throws unless every index is in range and in order. `name` is the matrix's in messages.
void check_structure(const SparseView& view, const char* name, Team& team);

}  // namespace eigenpca
