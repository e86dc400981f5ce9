#include "passes/sparse_cuts.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/random.hpp"
#include "input/sparse_view.hpp"

namespace eigenpca {
namespace {

// The sample is from this many rows, and has half as many entries for each part.
constexpr Index kCuttingRows = 32;

// Their columns, in rising order. Long rows are the likelier to be chosen, so each gives as many.
std::vector<Index> sample_of_entries(const Rows& rows, Index per_row) {
  std::vector<Index> columns;
  RandomStream random;
  std::optional<Window> window;
  for (Index i = 0, last = -1; per_row > 0 && i < kCuttingRows; ++i) {
    const Index row = row_below(rows, (i + 0.5) / kCuttingRows) - 1;
    if (row < 0) continue;
    if (std::exchange(last, row) != row) window = rows.source().window({row, 1}, {0, rows.cols()});
    const SparseView& view = *window.value().cells.sparse();
    const Index first = start_of(view, 0), count = start_of(view, 1) - first;
    for (Index e = 0; count > 0 && e < per_row; ++e) {
      const auto entry = static_cast<Index>((e + random.uniform()) / per_row * count);
      columns.push_back(column_of(view, first + std::min(entry, count - 1)));
    }
  }
  std::sort(columns.begin(), columns.end());
  return columns;
}

}  // namespace

Index row_below(const Rows& rows, double share) {
  const auto entries = [&](Index row) { return rows.source().entries_before(row); };
  const double above = std::ceil(share * (entries(rows.n_rows()) - entries(0)));
  return first_row_reaching(0, rows.n_rows(), entries(0) + static_cast<Index>(above), entries);
}

std::vector<Span> column_bands(const Rows& rows, Index widest, Index parts) {
  const std::vector<Index> sample = sample_of_entries(rows, parts / 2);
  const Index most = ceil_div(static_cast<Index>(sample.size()), parts);
  std::vector<Span> bands;
  for (Index first = 0; first < rows.cols(); first = bands.back().end()) {
    const auto next = std::lower_bound(sample.begin(), sample.end(), first);
    const Index end = sample.end() - next > most ? next[most] : rows.cols();
    bands.push_back({first, std::clamp<Index>(end - first, 1, widest)});
  }
  return bands;
}

}  // namespace eigenpca
