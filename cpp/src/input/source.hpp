// Where cells come from. Passes see them only through windows, a block at a time, so a source may
// make each window as it is asked for. One that is not in memory has none: see chunked.hpp.
#pragma once

#include <memory>
#include <vector>

#include "base/span.hpp"
#include "input/cells.hpp"
#include "kernels/kernels.hpp"

namespace eigenpca {

// out[0..cols.count) = one row's cells, or one part of them.
void read_row(const Input& input, Index row, Span cols, double* out, Part part = Part::nearest);

// Cells in memory: the rows asked for, and at least the columns asked for. Sparse rows are whole.
struct Window {
  Input cells;
  Index first_col = 0;                // the source's column that is column 0 here
  std::shared_ptr<const void> owner;  // keeps the cells alive, unless the source does

  Span local(Span cols) const { return {cols.first - first_col, cols.count}; }
};

class Chunked;

// Any thread may call it. All its windows have the same type, byte order and direction.
class Source {
 public:
  struct Shape {
    Index n_rows = 0;
    Index cols = 0;
    Type type = Type::float64;
    bool is_sparse = false;
    bool by_column = false;              // memory runs down the columns
    const Type* column_types = nullptr;  // as in DenseView
  };

  virtual ~Source() = default;

  virtual Shape shape() const = 0;
  virtual Window window(Span rows, Span cols) const = 0;
  // Of sparse rows: the stored entries in the rows before this one.
  virtual Index entries_before(Index row) const = 0;
  // Announces the window that is wanted next, and says what memory to prefetch for it, if any.
  virtual kernels::Lookahead locate(Span rows, Span cols) const = 0;

  virtual const Chunked* chunked() const { return nullptr; }
  // Column j of the result is column places[j] of this, or zeros where that is negative. The others
  // rise. This source and the places must outlive it.
  virtual std::unique_ptr<const Source> with_columns(const std::vector<Index>& places) const;
};

// The input must outlive it.
class InMemory final : public Source {
 public:
  explicit InMemory(const Input& input) : input_(input) {}

  Shape shape() const override;
  Window window(Span rows, Span cols) const override;
  Index entries_before(Index row) const override;
  kernels::Lookahead locate(Span rows, Span cols) const override;

 private:
  const Input& input_;
};

}  // namespace eigenpca
