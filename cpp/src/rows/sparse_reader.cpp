#include "rows/sparse_reader.hpp"

#include <algorithm>
#include <utility>

#include "rows/sparse_view.hpp"

namespace eigenpca {
namespace {

// A block is read twice in a Krylov step, so it should stay in the second-level cache.
constexpr Index kBlockEntries = Index{1} << 14;
constexpr Index kBlockRows = 1024;

// The first row in [first, end] at which work(row), a rising function, reaches the target.
template <class Work>
Index first_row_reaching(Index first, Index end, Index target, const Work& work) {
  while (first < end) {
    const Index middle = first + (end - first) / 2;
    work(middle) < target ? first = middle + 1 : end = middle;
  }
  return first;
}

}  // namespace

Vector sparse_offset(const Frame& frame) {
  Vector offset = frame.shift.rounded();
  offset(frame.far_columns).setZero();
  return offset;
}

Index sparse_block_end(const Rows& rows, const Frame& frame, Index first, Index end) {
  const auto entries_before = [&](Index row) {
    return start_of(*rows.input().sparse(), row) +
           row * static_cast<Index>(frame.far_columns.size());
  };
  return first_row_reaching(first + 1, std::min(end, first + kBlockRows),
                            entries_before(first) + kBlockEntries, entries_before);
}

Span sparse_share(const Rows& rows, Index part, Index parts) {
  const auto work = [&](Index row) { return start_of(*rows.input().sparse(), row) + row; };
  const auto edge = [&](Index at) {
    if (rows.count() == 0) return Index{0};
    return first_row_reaching(0, rows.count(), work(rows.count()) * at / parts, work);
  };
  return {edge(part), edge(part + 1) - edge(part)};
}

template <class T>
kernels::SparseBlock<T> SparseReader<T>::read(Span rows) {
  resized(root_weights_, rows.count).setOnes();
  if (rows_.is_weighted()) rows_.root_weights(rows, root_weights_.data());
  const SparseView& view = *rows_.input().sparse();
  std::vector<Index>& starts = converted_.starts;
  with_indices(view, [&](const auto* all, const auto*) {
    starts.assign(all + rows.first, all + rows.end() + 1);
  });
  const Span entries{starts.front(), starts.back() - starts.front()};
  kernels::SparseBlock<T> block{starts.data(), nullptr, nullptr, rows.count};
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
  return frame_.far_columns.empty() ? block : with_far_columns(block);
}

// The entry less its column's shift, from the input itself if T has rounded it.
template <class T>
double SparseReader<T>::far_value(Index entry, T stored, Index column) const {
  const Type type = rows_.type();
  const Shift& shift = frame_.shift;
  if (std::is_same_v<T, float> ? is_short_float(type) : is_exact_in_double(type)) {
    return ((stored - shift.high[column]) - shift.middle[column]) - shift.low[column];
  }
  const Line cell = values_from(*rows_.input().sparse(), entry);
  double nearest = 0;
  double remainder = 0;
  read_line(cell, 1, &nearest);
  read_line(cell, 1, &remainder, Part::remainder);
  return ((nearest - shift.high[column]) + (remainder - shift.middle[column])) - shift.low[column];
}

// Merges each row's entries with the far columns; both rise.
template <class T>
kernels::SparseBlock<T> SparseReader<T>::with_far_columns(const kernels::SparseBlock<T>& stored) {
  const Index first = stored.starts[0];
  const std::size_t most =
      stored.starts[stored.rows] - first + stored.rows * frame_.far_columns.size();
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
    const Index end = stored.starts[row + 1] - first;
    for (const Index far : frame_.far_columns) {
      if (from < end && stored.columns[from] < far) {
        copy_up_to(std::lower_bound(stored.columns + from, stored.columns + end, far) -
                   stored.columns);
      }
      double value = -frame_.shift.high[far] - (frame_.shift.middle[far] + frame_.shift.low[far]);
      if (from < end && stored.columns[from] == far) {
        value = far_value(first + from, stored.values[from], far);
        ++from;
      }
      filled_.columns[to] = static_cast<std::int32_t>(far);
      filled_.values[to++] = static_cast<T>(value);
    }
    copy_up_to(end);
    filled_.starts.push_back(to);
  }
  return {filled_.starts.data(), filled_.columns.data(), filled_.values.data(), stored.rows};
}

template class SparseReader<float>;
template class SparseReader<double>;

}  // namespace eigenpca
