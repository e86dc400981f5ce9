// Some of a source's columns, gathered window by window, so that the cells of the others are never
// looked at and the whole is never copied.
#include <algorithm>
#include <cstring>

#include "input/source.hpp"
#include "input/sparse_view.hpp"
#include "linalg/aligned.hpp"

namespace eigenpca {
namespace {

void copy_cells(const char* from, Index stride, Index count, Index size, char* to) {
  if (stride == size) {
    std::memcpy(to, from, count * size);
    return;
  }
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * size, from + i * stride, size);
}

class ChosenColumns final : public Source {
 public:
  ChosenColumns(const Source& all, const std::vector<Index>& places)
      : all_(all), places_(places), shape_(all.shape()), all_cols_{0, shape_.cols} {
    shape_.cols = static_cast<Index>(places.size());
    if (shape_.is_sparse) targets_.assign(all_cols_.count, -1);
    for (Index j = 0; j < shape_.cols; ++j) {
      if (shape_.is_sparse && places[j] >= 0) targets_[places[j]] = j;
      if (shape_.column_types != nullptr)
        types_.push_back(shape_.column_types[std::max<Index>(places[j], 0)]);
      const bool goes_on =
          j > 0 && (places[j] < 0 ? places[j - 1] < 0
                                  : places[j - 1] >= 0 && places[j] == places[j - 1] + 1);
      if (!goes_on) runs_.push_back({j, 0});
      ++runs_.back().count;
    }
    if (shape_.column_types != nullptr) shape_.column_types = types_.data();
  }

  Shape shape() const override { return shape_; }

  Window window(Span rows, Span cols) const override {
    const Window whole = all_.window(rows, all_cols_);
    return shape_.is_sparse ? sparse_window(*whole.cells.sparse())
                            : dense_window(*whole.cells.dense(), cols);
  }

  // Too many, which is good enough to share out the work.
  Index entries_before(Index row) const override { return all_.entries_before(row); }
  kernels::Lookahead locate(Span /*rows*/, Span /*cols*/) const override { return {}; }

 private:
  Window dense_window(const DenseView& from, Span cols) const {
    const Index size = size_of(from.type);
    // With a cell to spare, so that a window of one row does not pass for row-major.
    const Index line = ((shape_.by_column ? from.rows : cols.count) + 1) * size;
    const auto memory =
        std::make_shared<const Aligned<char>>(line * (shape_.by_column ? cols.count : from.rows));
    char* const cells = memory->data();
    const auto copy = [&](Index row, Index col, Index stride, Index count, char* to) {
      if (places_[col] < 0) {
        std::memset(to, 0, count * size);
      } else {
        copy_cells(address(from, row, places_[col]), stride, count, size, to);
      }
    };
    if (shape_.by_column) {
      for (Index j = 0; j < cols.count; ++j)
        copy(0, cols.first + j, from.row_stride, from.rows, cells + j * line);
      return {DenseView{cells, from.type, from.rows, cols.count, size, line, from.byte_swapped},
              cols.first, memory};
    }
    const auto first_run = std::partition_point(runs_.begin(), runs_.end(),
                                                [&](Span run) { return run.end() <= cols.first; });
    for (Index i = 0; i < from.rows; ++i) {
      for (auto run = first_run; run != runs_.end() && run->first < cols.end(); ++run) {
        const Index first = std::max(run->first, cols.first);
        copy(i, first, from.col_stride, std::min(run->end(), cols.end()) - first,
             cells + i * line + (first - cols.first) * size);
      }
    }
    return {DenseView{cells, from.type, from.rows, cols.count, line, size, from.byte_swapped},
            cols.first, memory};
  }

  Window sparse_window(const SparseView& from) const {
    struct Arrays {
      Aligned<std::int64_t> starts, columns;
      Aligned<char> values;
    };
    const Index size = size_of(from.type);
    const Index most = start_of(from, from.rows) - start_of(from, 0);
    const auto kept = std::make_shared<const Arrays>(Arrays{Aligned<std::int64_t>(from.rows + 1),
                                                            Aligned<std::int64_t>(most),
                                                            Aligned<char>(most * size)});
    Index count = kept->starts.data()[0] = 0;
    with_indices(from, [&](const auto* starts, const auto* columns) {
      for (Index row = 0; row < from.rows; ++row) {
        for (Index e = starts[row]; e < starts[row + 1]; ++e) {
          if (targets_[columns[e]] < 0) continue;
          kept->columns.data()[count] = targets_[columns[e]];
          std::memcpy(kept->values.data() + size * count++, values_from(from, e).first, size);
        }
        kept->starts.data()[row + 1] = count;
      }
    });
    return {SparseView{kept->values.data(), from.type, from.rows, shape_.cols, count,
                       kept->starts.data(), kept->columns.data(), Type::int64},
            0, kept};
  }

  const Source& all_;
  const std::vector<Index>& places_;
  Shape shape_;
  Span all_cols_;
  std::vector<Type> types_;
  std::vector<Span> runs_;      // of columns that are adjacent in the source too, or are all zeros
  std::vector<Index> targets_;  // of sparse rows: where each of the source's columns goes
};

}  // namespace

std::unique_ptr<const Source> Source::with_columns(const std::vector<Index>& places) const {
  return std::make_unique<ChosenColumns>(*this, places);
}

}  // namespace eigenpca
