#include "rows/sparse_reader.hpp"

#include <algorithm>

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
  Vector offset = frame.high + frame.low;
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
  root_weights_.setOnes(rows.count);
  if (rows_.is_weighted()) rows_.root_weights(rows, root_weights_.data());
  const SparseView& view = *rows_.input().sparse();
  starts_.resize(rows.count + 1);
  with_indices(view, [&](const auto* starts, const auto*) {
    std::copy_n(starts + rows.first, rows.count + 1, starts_.begin());
  });
  if (!frame_.far_columns.empty()) return read_with_far_columns(rows);

  const Span entries{starts_.front(), starts_.back() - starts_.front()};
  kernels::SparseBlock<T> block{starts_.data(), nullptr, nullptr, rows.count};
  if (view.index_type == Type::int32) {
    block.columns = static_cast<const std::int32_t*>(view.columns) + entries.first;
  } else {
    const auto* columns = static_cast<const std::int64_t*>(view.columns) + entries.first;
    columns_.assign(columns, columns + entries.count);
    block.columns = columns_.data();
  }
  if (view.type == type_of<T>()) {
    block.values = static_cast<const T*>(view.values) + entries.first;
  } else {
    values_.resize(entries.count);
    read_line(values_from(view, entries.first), entries.count, values_.data());
    block.values = values_.data();
  }
  return block;
}

// Merges each row's entries with the far columns; both rise.
template <class T>
kernels::SparseBlock<T> SparseReader<T>::read_with_far_columns(Span rows) {
  const SparseView& view = *rows_.input().sparse();
  const Span entries{starts_.front(), starts_.back() - starts_.front()};
  nearest_.resize(entries.count);
  remainders_.resize(entries.count);
  read_line(values_from(view, entries.first), entries.count, nearest_.data());
  read_line(values_from(view, entries.first), entries.count, remainders_.data(), Part::remainder);
  columns_.clear();
  values_.clear();
  const auto add = [&](Index column, double value) {
    columns_.push_back(static_cast<std::int32_t>(column));
    values_.push_back(static_cast<T>(value));
  };
  with_indices(view, [&](const auto*, const auto* all_columns) {
    const auto* const columns = all_columns + entries.first;
    for (Index row = 0, e = 0; row < rows.count; ++row) {
      const Index end = starts_[row + 1] - entries.first;
      starts_[row] = static_cast<Index>(columns_.size());
      for (const Index far : frame_.far_columns) {
        for (; e < end && columns[e] < far; ++e) add(columns[e], nearest_[e]);
        double value = -frame_.high[far];
        if (e < end && columns[e] == far) {
          value = (nearest_[e] + value) + remainders_[e];
          ++e;
        }
        add(far, value - frame_.low[far]);
      }
      for (; e < end; ++e) add(columns[e], nearest_[e]);
    }
  });
  starts_.back() = static_cast<Index>(columns_.size());
  return {starts_.data(), columns_.data(), values_.data(), rows.count};
}

template class SparseReader<float>;
template class SparseReader<double>;

}  // namespace eigenpca
