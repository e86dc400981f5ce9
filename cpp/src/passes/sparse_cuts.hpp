// Where to cut sparse rows, so that the pieces have about as many entries each.
#pragma once

#include <vector>

#include "input/rows.hpp"

namespace eigenpca {

// The first row in [first, end] at which work(row), a rising function, reaches the target.
template <class Work>
Index first_row_reaching(Index first, Index end, Index target, const Work& work) {
  while (first < end) {
    const Index middle = first + (end - first) / 2;
    work(middle) < target ? first = middle + 1 : end = middle;
  }
  return first;
}

// The first row that has this share of the entries above it.
Index row_below(const Rows& rows, double share);

// All the columns, in bands of at most `widest`. To judge by a sample, none has more than one in
// `parts` of the entries, unless it is a single column.
std::vector<Span> column_bands(const Rows& rows, Index widest, Index parts);

}  // namespace eigenpca
