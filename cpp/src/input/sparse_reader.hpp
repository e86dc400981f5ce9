// Reads blocks of sparse rows without filling them in. With B what it returns,
//   A = diag(sqrt(w)) * (B - 1 offset') * diag(factor):
// B is X, except that the far columns are stored in full, with their shift subtracted.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "input/centring.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca {

// The shift, with 0 in the far columns.
Vector sparse_offset(const Centring& centring);

// Which of the centring's far columns lie in these.
Span far_among(const Centring& centring, Span cols);

// One for each thread.
template <class T>
class SparseReader {
 public:
  SparseReader(const Rows& rows, const Centring& centring) : rows_(rows), centring_(centring) {}

  // Valid until the next read. A band of the columns is read as if there were no others, so its
  // first is column 0.
  kernels::SparseBlock<T> read(Span rows, Span cols);
  kernels::SparseBlock<T> read(Span rows) { return read(rows, {0, rows_.cols()}); }

  // The same B as two blocks, for which whole rows need no copy. The first is X, whose far columns
  // must be passed over. The second has B's f-th far column as column cols + f, and nothing else.
  // It is made when first asked for, which is quicker once the first has been through the cache.
  const kernels::SparseBlock<T>& read_stored(Span rows, Span cols);
  const kernels::SparseBlock<T>& read_stored(Span rows) {
    return read_stored(rows, {0, rows_.cols()});
  }
  const kernels::SparseBlock<T>& far_columns();

  // Of the last block's rows; ones if there are no weights.
  const Vector& root_weights() const { return root_weights_; }

 private:
  struct Arrays {
    std::vector<Index> starts;
    std::vector<std::int32_t> columns;
    std::vector<T> values;
  };

  kernels::SparseBlock<T> whole_rows(const SparseView& view);
  kernels::SparseBlock<T> band_of_rows(const SparseView& view);
  template <class Visit>
  void for_each_far_cell(const kernels::SparseBlock<T>& stored, Index row,
                         const Visit& visit) const;
  kernels::SparseBlock<T> with_far_columns(const kernels::SparseBlock<T>& stored);
  double exact_far_value(Index entry, Index column) const;

  const Rows& rows_;
  const Centring& centring_;
  std::optional<Window> window_;
  Span cols_{};
  Span far_span_{};             // of the centring's far columns, those among cols_
  std::vector<Index> origins_;  // each row's first entry among cols_, in the window
  kernels::SparseBlock<T> stored_{};
  std::optional<kernels::SparseBlock<T>> far_;
  Arrays converted_;
  Arrays filled_;
  Vector root_weights_;
};

}  // namespace eigenpca
