#include "input/side_by_side.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

#include "linalg/lines.hpp"
#include "platform/processor.hpp"

namespace eigenpca {
namespace {

constexpr double kGreatestWhole = 0x1p53;
// The start of a column's run is fetched this many columns early; the processor then finds the
// rest.
constexpr Index kColumnsAhead = 2;
constexpr Index kFetchedBytes = 2048;
constexpr Index kLineBytes = 64;

}  // namespace

SideBySide::SideBySide(const std::vector<DenseView>& columns) : columns_(columns) {
  for (const DenseView& column : columns) {
    if (column.cols != 1 || column.rows != columns[0].rows || is_long_float(column.type)) {
      throw std::invalid_argument(
          "the columns must all be n x 1, and none of a float longer than double");
    }
    types_.push_back(column.type);
  }
  const bool is_float = std::all_of(types_.begin(), types_.end(), is_exact_in_float) &&
                        std::any_of(types_.begin(), types_.end(), is_short_float);
  shape_ = {columns.empty() ? 0 : columns[0].rows,
            static_cast<Index>(columns.size()),
            is_float ? Type::float32 : Type::float64,
            false,
            true,
            types_.data()};
}

Window SideBySide::window(Span rows, Span cols) const {
  return shape_.type == Type::float32 ? gathered<float>(rows, cols) : gathered<double>(rows, cols);
}

template <class T>
Window SideBySide::gathered(Span rows, Span cols) const {
  constexpr Index size = sizeof(T);
  const auto lines = std::make_shared<const Plain<T>>(cols.count, rows.count);
  for (Index j = cols.first; j < cols.end(); ++j) {
    if (j + kColumnsAhead < cols.end()) {
      const DenseView& later = columns_[j + kColumnsAhead];
      for (Index byte = 0; byte < std::min(kFetchedBytes, rows.count * later.row_stride);
           byte += kLineBytes) {
        prefetch(address(later, rows.first, 0) + byte);
      }
    }
    T* const cells = lines->row(j - cols.first);
    const Line line = down_column(columns_[j], rows.first, 0);
    if (line.type == shape_.type && line.stride == size && !line.byte_swapped) {
      std::memcpy(cells, line.first, rows.count * size);  // with no search for whole numbers
      continue;
    }
    const bool are_small = read_line(line, rows.count, cells);
    if (are_small || is_exact_in_double(types_[j])) continue;
    if (std::any_of(cells, cells + rows.count,
                    [](T cell) { return std::abs(cell) >= kGreatestWhole; })) {
      throw std::invalid_argument(
          "column " + std::to_string(j) +
          " has whole numbers that a double would round; subtract an offset from it");
    }
  }
  return {
      DenseView{lines->data(), shape_.type, rows.count, cols.count, size, lines->stride() * size},
      cols.first, lines};
}

}  // namespace eigenpca
