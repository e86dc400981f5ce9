// Batches that are kept as they came, to be added together later: small dense ones until they repay
// a pass of their own, and sparse ones while they take less memory than a scatter matrix would. If
// the stream ends first, they are fitted as any rows in memory are, with no d x d matrix unless
// that pays.
#pragma once

#include <cstdint>
#include <vector>

#include "input/rows.hpp"

namespace eigenpca {

struct HeldRows {
  // Whether these rows can join. Their values are then too moderate to be refused later.
  bool can_take(const Rows& rows) const;
  void append(const Rows& rows);
  // Keeps the first rows, of so many columns.
  void cut_back(Index count, Index cols);

  Index n_rows() const { return static_cast<Index>(weights.size()); }
  double bytes() const;
  // Both borrow from this.
  Input input(Index cols) const;
  Weights row_weights() const;

  Type type = Type::float64;
  bool is_sparse = true;
  std::vector<std::int32_t> starts{0}, columns;  // if sparse
  std::vector<char> values;                      // row by row
  std::vector<double> weights;
  double total_weight = 0;
  bool is_weighted = false;
};

}  // namespace eigenpca
