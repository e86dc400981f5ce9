// Sparse batches, kept as they came while that takes less memory than a scatter matrix would. They
// are then added together, which costs only what their entries do; and if the stream ends first,
// they are fitted as one sparse matrix, with no d x d matrix at all.
#pragma once

#include <cstdint>
#include <vector>

#include "input/rows.hpp"

namespace eigenpca {

struct HeldRows {
  // Whether these rows can join. Their values are then too moderate to be refused later.
  bool can_take(const Rows& rows) const;
  void append(const Rows& rows);
  // Keeps the first rows.
  void cut_back(Index count);

  Index n_rows() const { return static_cast<Index>(weights.size()); }
  double bytes() const;
  // Both borrow from this.
  Input input(Index cols) const;
  Weights row_weights() const;

  Type type = Type::float64;
  std::vector<std::int32_t> starts{0}, columns;
  std::vector<char> values;
  std::vector<double> weights;
  double total_weight = 0;
  bool is_weighted = false;
};

}  // namespace eigenpca
