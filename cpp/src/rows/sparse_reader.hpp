// Reads blocks of sparse rows without filling them in. With B what it returns,
//   A = diag(sqrt(w)) * (B - 1 offset') * diag(factor):
// B is X, except that the frame's far columns are stored in full, with their shift subtracted.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/dispatch.hpp"
#include "rows/frame.hpp"

namespace eigenpca {

// The frame's shift, with 0 in its far columns.
Vector sparse_offset(const Frame& frame);

// Where the block that starts at `first` ends, within `end`: it holds a bounded number of entries.
Index sparse_block_end(const Rows& rows, const Frame& frame, Index first, Index end);

// The part-th of `parts` stretches of rows with about as many entries each.
Span sparse_share(const Rows& rows, Index part, Index parts);

// One for each thread.
template <class T>
class SparseReader {
 public:
  SparseReader(const Rows& rows, const Frame& frame) : rows_(rows), frame_(frame) {}

  // Valid until the next read.
  kernels::SparseBlock<T> read(Span rows);

  // Of the last block's rows; ones if there are no weights.
  const Vector& root_weights() const { return root_weights_; }

  // Calls action(rows, block) for each block in turn, and tells the team.
  template <class Action>
  void for_each_block(Span rows, Team& team, const Action& action) {
    for (Index first = rows.first; first < rows.end();) {
      const Span block{first, sparse_block_end(rows_, frame_, first, rows.end()) - first};
      action(block, read(block));
      team.advance(block.count);
      first = block.end();
    }
  }

 private:
  struct Arrays {
    std::vector<Index> starts;
    std::vector<std::int32_t> columns;
    std::vector<T> values;
  };

  kernels::SparseBlock<T> with_far_columns(const kernels::SparseBlock<T>& stored);
  double far_value(Index entry, T stored, Index column) const;

  const Rows& rows_;
  const Frame& frame_;
  Arrays converted_;
  Arrays filled_;
  Vector root_weights_;
};

}  // namespace eigenpca
