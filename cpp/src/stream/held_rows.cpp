#include "stream/held_rows.hpp"

#include <algorithm>
#include <limits>

#include "input/sparse_view.hpp"

namespace eigenpca {
namespace {

// Values and weights within this factor of 1 have squares and sums far within float64's range.
constexpr double kReach = 1e40;
constexpr Index kChunk = 512;

bool are_moderate(const SparseView& view, Span entries) {
  Eigen::Array<double, Eigen::Dynamic, 1, 0, kChunk> values;
  for (Index first = entries.first; first < entries.end(); first += kChunk) {
    values.resize(std::min(kChunk, entries.end() - first));
    read_line(values_from(view, first), values.size(), values.data());
    if (!(values.abs() < kReach && (values == 0 || values.abs() > 1 / kReach)).all()) return false;
  }
  return true;
}

Window all_of(const Rows& rows) {
  return rows.source().window({0, rows.n_rows()}, {0, rows.cols()});
}

Span entries_of(const SparseView& view) {
  return {start_of(view, 0), start_of(view, view.rows) - start_of(view, 0)};
}

}  // namespace

bool HeldRows::can_take(const Rows& rows) const {
  // Those after float64 are rare, and long double has no form that all systems share.
  if (!rows.is_sparse() || rows.counted() == 0 || rows.type() > Type::float64 ||
      (n_rows() > 0 && rows.type() != type) || rows.greatest_weight() > kReach ||
      rows.least_weight() < 1 / kReach ||
      rows.cells() + starts.back() > std::numeric_limits<std::int32_t>::max()) {
    return false;
  }
  const Window window = all_of(rows);
  return are_moderate(*window.cells.sparse(), entries_of(*window.cells.sparse()));
}

void HeldRows::append(const Rows& rows) {
  const Window window = all_of(rows);
  const SparseView& view = *window.cells.sparse();
  const Span entries = entries_of(view);
  const Index before = starts.back();
  type = view.type;
  with_indices(view, [&](const auto* own_starts, const auto* own_columns) {
    for (Index row = 1; row <= view.rows; ++row)
      starts.push_back(static_cast<std::int32_t>(before + own_starts[row] - entries.first));
    columns.insert(columns.end(), own_columns + entries.first, own_columns + entries.end());
  });
  const auto* first = static_cast<const char*>(values_from(view, entries.first).first);
  values.insert(values.end(), first, first + entries.count * size_of(type));
  weights.resize(weights.size() + view.rows, 1);
  if (rows.is_weighted()) rows.weights({0, view.rows}, &weights[weights.size() - view.rows]);
  total_weight += rows.total_weight();
  is_weighted |= rows.is_weighted();
}

void HeldRows::cut_back(Index count) {
  starts.resize(count + 1);
  columns.resize(starts.back());
  values.resize(starts.back() * size_of(type));
  weights.resize(count);
}

double HeldRows::bytes() const {
  return static_cast<double>(values.size() +
                             sizeof(std::int32_t) * (columns.size() + weights.size()) +
                             sizeof(double) * weights.size());
}

Input HeldRows::input(Index cols) const {
  return SparseView{values.data(), type,          n_rows(),      cols,
                    starts.back(), starts.data(), columns.data()};
}

Weights HeldRows::row_weights() const {
  if (!is_weighted) return {};
  return Weights(DenseView{weights.data(), Type::float64, n_rows(), 1, sizeof(double), 0});
}

}  // namespace eigenpca
