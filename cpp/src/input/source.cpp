#include "input/source.hpp"

#include <algorithm>
#include <cstdlib>

#include "input/sparse_view.hpp"

namespace eigenpca {

void read_row(const Input& input, Index row, Span cols, double* out, Part part) {
  if (const DenseView* dense = input.dense()) {
    read_line(along_row(*dense, row, cols.first), cols.count, out, part);
    return;
  }
  // The entries are read into the front, then moved to their columns from the last one back.
  const SparseView& sparse = *input.sparse();
  const Span entries = entries_in(sparse, row, cols);
  read_line(values_from(sparse, entries.first), entries.count, out, part);
  std::fill(out + entries.count, out + cols.count, 0.0);
  for (Index i = entries.count - 1; i >= 0; --i) {
    std::swap(out[i], out[column_of(sparse, entries.first + i) - cols.first]);
  }
}

Source::Shape InMemory::shape() const {
  const DenseView* dense = input_.dense();
  if (dense == nullptr) return {input_.rows(), input_.cols(), input_.type(), true};
  const bool by_column = std::abs(dense->row_stride) < std::abs(dense->col_stride);
  return {dense->rows, dense->cols, dense->type, false, by_column, dense->column_types};
}

Window InMemory::window(Span rows, Span /*cols*/) const {
  if (const DenseView* dense = input_.dense()) {
    DenseView view = *dense;
    view.data = address(view, rows.first, 0);
    view.rows = rows.count;
    return {view, 0, nullptr};
  }
  SparseView view = *input_.sparse();
  view.starts = static_cast<const char*>(view.starts) + rows.first * size_of(view.index_type);
  view.rows = rows.count;
  return {view, 0, nullptr};
}

Index InMemory::entries_before(Index row) const { return start_of(*input_.sparse(), row); }

kernels::Lookahead InMemory::locate(Span rows, Span cols) const {
  if (input_.dense() == nullptr) return {};
  const DenseView& view = *input_.dense();
  const Index size = size_of(view.type);
  if (rows.count <= 0 || cols.count <= 0) return {};
  const char* const first = address(view, rows.first, cols.first);
  if (view.col_stride != size) {
    if (view.row_stride != size) return {};
    return {first, rows.count * size, view.col_stride, cols.count};
  }
  if (view.row_stride == cols.count * size) return {first, rows.count * view.row_stride, 0, 1};
  return {first, cols.count * size, view.row_stride, rows.count};
}

}  // namespace eigenpca
