#include "input/sparse_reader.hpp"

#include <algorithm>
#include <utility>

#include "input/sparse_view.hpp"
#include "linalg/aligned.hpp"
#include "platform/processor.hpp"

namespace eigenpca {

Vector sparse_offset(const Centring& centring) {
  Vector offset = centring.shift.rounded();
  offset(centring.far_columns).setZero();
  return offset;
}

Span far_among(const Centring& centring, Span cols) {
  const std::vector<Index>& far = centring.far_columns;
  const auto first = std::lower_bound(far.begin(), far.end(), cols.first);
  return {first - far.begin(), std::lower_bound(first, far.end(), cols.end()) - first};
}

template <class T>
const kernels::SparseBlock<T>& SparseReader<T>::read_stored(Span rows, Span cols) {
  resized(root_weights_, rows.count).setOnes();
  if (rows_.is_weighted()) rows_.root_weights(rows, root_weights_.data());
  window_ = rows_.source().window(rows, cols);
  cols_ = cols;
  far_span_ = far_among(centring_, cols);
  far_.reset();
  const SparseView& view = *window_->cells.sparse();
  return stored_ = cols.count == rows_.cols() ? whole_rows(view) : band_of_rows(view);
}

// Copies only what has another type.
template <class T>
kernels::SparseBlock<T> SparseReader<T>::whole_rows(const SparseView& view) {
  with_indices(view,
               [&](const auto* all, const auto*) { origins_.assign(all, all + view.rows + 1); });
  const Span entries{origins_.front(), origins_.back() - origins_.front()};
  kernels::SparseBlock<T> block{origins_.data(), nullptr, nullptr, view.rows};
  if (view.index_type == Type::int32) {
    block.columns = static_cast<const std::int32_t*>(view.columns) + entries.first;
  } else {
    const auto* first = static_cast<const std::int64_t*>(view.columns) + entries.first;
    converted_.columns.assign(first, first + entries.count);
    block.columns = converted_.columns.data();
  }
  if (view.type == type_of<T>()) {
    block.values = static_cast<const T*>(view.values) + entries.first;
  } else {
    converted_.values.resize(entries.count);
    read_line(values_from(view, entries.first), entries.count, converted_.values.data());
    block.values = converted_.values.data();
  }
  return block;
}

template <class T>
kernels::SparseBlock<T> SparseReader<T>::band_of_rows(const SparseView& view) {
  auto& [starts, columns, values] = converted_;
  origins_.resize(view.rows);
  starts.assign(view.rows + 1, 0);
  for (Index row = 0; row < view.rows; ++row) {
    const Span entries = entries_in(view, row, cols_);
    // Each row's values lie apart from the last one's, so they are fetched during the search.
    const Line line = values_from(view, entries.first);
    for (Index byte = 0; byte < entries.count * line.stride; byte += Aligned<char>::kCellsPerLine)
      prefetch(static_cast<const char*>(line.first) + byte);
    origins_[row] = entries.first;
    starts[row + 1] = starts[row] + entries.count;
  }
  columns.resize(std::max<std::size_t>(columns.size(), starts.back()));
  values.resize(columns.size());
  for (Index row = 0; row < view.rows; ++row) {
    const Index count = starts[row + 1] - starts[row];
    with_indices(view, [&](const auto*, const auto* all) {
      const auto first = static_cast<std::int32_t>(cols_.first);
      std::transform(all + origins_[row], all + origins_[row] + count,
                     converted_.columns.data() + converted_.starts[row],
                     [first](auto column) { return static_cast<std::int32_t>(column) - first; });
    });
    read_line(values_from(view, origins_[row]), count, values.data() + starts[row]);
  }
  return {starts.data(), columns.data(), values.data(), view.rows};
}

template <class T>
kernels::SparseBlock<T> SparseReader<T>::read(Span rows, Span cols) {
  const kernels::SparseBlock<T> stored = read_stored(rows, cols);
  return far_span_.count == 0 ? stored : with_far_columns(stored);
}

// The entry less its column's shift, from the input itself, for when T has rounded it.
template <class T>
double SparseReader<T>::exact_far_value(Index entry, Index column) const {
  const Shift& shift = centring_.shift;
  const Line cell = values_from(*window_->cells.sparse(), entry);
  double nearest = 0;
  double remainder = 0;
  read_line(cell, 1, &nearest);
  read_line(cell, 1, &remainder, Part::remainder);
  return ((nearest - shift.high[column]) + (remainder - shift.middle[column])) - shift.low[column];
}

// Calls visit(far column, its shifted value, the row's entries in that column) from left to right.
// Those are one entry or none, and either way start where the column belongs.
template <class T>
template <class Visit>
void SparseReader<T>::for_each_far_cell(const kernels::SparseBlock<T>& stored, Index row,
                                        const Visit& visit) const {
  const Shift& shift = centring_.shift;
  const bool is_rounded =
      !(std::is_same_v<T, float> ? is_short_float(rows_.type()) : is_exact_in_double(rows_.type()));
  const Index end = stored.starts[row + 1] - stored.starts[0];
  Index from = stored.starts[row] - stored.starts[0];
  const Index to_window = origins_[row] - from;
  for (Index f = far_span_.first; f < far_span_.end(); ++f) {
    const Index far = centring_.far_columns[f];
    const Index local = far - cols_.first;
    if (from < end && stored.columns[from] < local) {
      from = std::lower_bound(stored.columns + from, stored.columns + end, local) - stored.columns;
    }
    const bool is_stored = from < end && stored.columns[from] == local;
    const double cell = is_stored ? stored.values[from] : 0;
    const double value = is_rounded && is_stored
                             ? exact_far_value(to_window + from, far)
                             : ((cell - shift.high[far]) - shift.middle[far]) - shift.low[far];
    const Span entries{from, is_stored ? 1 : 0};
    visit(local, static_cast<T>(value), entries);
    from = entries.end();
  }
}

template <class T>
const kernels::SparseBlock<T>& SparseReader<T>::far_columns() {
  if (far_) return *far_;
  const Span rows{0, stored_.rows};
  const Index count = far_span_.count;
  filled_.starts.resize(rows.count + 1);
  filled_.columns.resize(rows.count * count);
  filled_.values.resize(rows.count * count);
  for (Index row = 0, to = 0; row < rows.count; ++row) {
    for_each_far_cell(stored_, row, [&](Index, T value, Span) {
      filled_.columns[to] = static_cast<std::int32_t>(cols_.count + to - row * count);
      filled_.values[to++] = value;
    });
    filled_.starts[row + 1] = to;
  }
  return far_.emplace(kernels::SparseBlock<T>{filled_.starts.data(), filled_.columns.data(),
                                              filled_.values.data(), rows.count});
}

// Merges each row's entries with the far columns; both rise.
template <class T>
kernels::SparseBlock<T> SparseReader<T>::with_far_columns(const kernels::SparseBlock<T>& stored) {
  const Index first = stored.starts[0];
  const std::size_t most = stored.starts[stored.rows] - first + stored.rows * far_span_.count;
  filled_.starts.assign(1, 0);
  filled_.columns.resize(std::max(most, filled_.columns.size()));
  filled_.values.resize(filled_.columns.size());
  Index from = 0;
  Index to = 0;
  const auto copy_up_to = [&](Index end) {
    std::copy(stored.columns + from, stored.columns + end, filled_.columns.data() + to);
    std::copy(stored.values + from, stored.values + end, filled_.values.data() + to);
    to += end - std::exchange(from, end);
  };
  for (Index row = 0; row < stored.rows; ++row) {
    for_each_far_cell(stored, row, [&](Index far, T value, Span entries) {
      copy_up_to(entries.first);
      from = entries.end();
      filled_.columns[to] = static_cast<std::int32_t>(far);
      filled_.values[to++] = value;
    });
    copy_up_to(stored.starts[row + 1] - first);
    filled_.starts.push_back(to);
  }
  return {filled_.starts.data(), filled_.columns.data(), filled_.values.data(), stored.rows};
}

template class SparseReader<float>;
template class SparseReader<double>;

}  // namespace eigenpca
