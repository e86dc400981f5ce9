#include "stream/held_rows.hpp"

#include <algorithm>
#include <limits>

#include "input/line_reader.hpp"
#include "input/sparse_view.hpp"
#include "platform/memory.hpp"

namespace eigenpca {
namespace {

// Values and weights within this factor of 1 have squares and sums far within float64's range.
// Every finite float is.
constexpr double kReach = 1e46;
constexpr Index kChunk = 512;
// Values that outgrow the first of these move into the second, on huge pages. To double their way
// there would take longer than to copy and check them.
constexpr std::size_t kSmallBytes = std::size_t{1} << 20;
constexpr std::size_t kLargeBytes = std::size_t{12} << 20;

// Sparse values may be as small as they like: wide rows have nowhere else to go.
bool are_moderate(const void* first, Type type, Index count, bool is_sparse) {
  if (is_integer(type)) return true;
  if (type == Type::float32)
    return (Eigen::ArrayXf::Map(static_cast<const float*>(first), count) * 0).sum() == 0;
  Eigen::Array<double, Eigen::Dynamic, 1, 0, kChunk> values;
  for (Index index = 0; index < ceil_div(count, kChunk); ++index) {
    const Span own = piece(index, kChunk, count);
    values.resize(own.count);
    read_line(
        {static_cast<const char*>(first) + own.first * size_of(type), type, size_of(type), false},
        own.count, values.data());
    values = values.abs();
    if (!(values.sum() < kReach)) return false;
    if (!is_sparse && values.minCoeff() < 1 / kReach && (values > 0 && values < 1 / kReach).any())
      return false;
  }
  return true;
}

Span entries_of(const SparseView& view) {
  return {start_of(view, 0), start_of(view, view.rows) - start_of(view, 0)};
}

// Calls visit(first, count) for each run of adjacent values, in order.
template <class Visit>
void for_each_run(const Input& cells, const Visit& visit) {
  if (const SparseView* sparse = cells.sparse()) {
    visit(values_from(*sparse, entries_of(*sparse).first).first, entries_of(*sparse).count);
    return;
  }
  const DenseView& view = *cells.dense();
  if (view.row_stride == view.cols * size_of(view.type))
    return visit(view.data, view.rows * view.cols);
  for (Index row = 0; row < view.rows; ++row) visit(address(view, row, 0), view.cols);
}

Window all_of(const Rows& rows) {
  return rows.source().window({0, rows.n_rows()}, {0, rows.cols()});
}

bool has_values(const Rows& rows) {
  return !rows.is_sparse() || entries_of(*all_of(rows).cells.sparse()).count > 0;
}

}  // namespace

bool HeldRows::can_take(const Rows& rows) const {
  if ((n_rows() > 0 && ((rows.type() != type && has_values(rows) && !values.empty()) ||
                        rows.is_sparse() != is_sparse)) ||
      rows.greatest_weight() > kReach || rows.least_weight() < 1 / kReach) {
    return false;
  }
  // They are saved as they are, and the file has no form for a float longer than double.
  if (is_long_float(rows.type())) return false;
  if (rows.is_sparse() ? rows.cells() + starts.back() > std::numeric_limits<std::int32_t>::max()
                       : !are_plain_rows(rows) || rows.source().shape().column_types != nullptr) {
    return false;
  }
  bool are_all_moderate = true;
  for_each_run(all_of(rows).cells, [&](const void* first, Index count) {
    are_all_moderate &= are_moderate(first, rows.type(), count, rows.is_sparse());
  });
  return are_all_moderate;
}

void HeldRows::append(const Rows& rows) {
  const Window window = all_of(rows);
  if (values.empty()) type = rows.type();
  is_sparse = rows.is_sparse();
  if (const SparseView* view = window.cells.sparse()) {
    const Span entries = entries_of(*view);
    const Index before = starts.back();
    with_indices(*view, [&](const auto* own_starts, const auto* own_columns) {
      for (Index row = 1; row <= view->rows; ++row)
        starts.push_back(static_cast<std::int32_t>(before + own_starts[row] - entries.first));
      columns.insert(columns.end(), own_columns + entries.first, own_columns + entries.end());
    });
  }
  for_each_run(window.cells, [&](const void* first, Index count) {
    const auto* bytes = static_cast<const char*>(first);
    if (values.size() + count * size_of(type) > kSmallBytes && values.capacity() < kLargeBytes) {
      values.reserve(kLargeBytes);
      prefer_huge_pages(values.data(), kLargeBytes);
    }
    values.insert(values.end(), bytes, bytes + count * size_of(type));
  });
  weights.resize(weights.size() + rows.n_rows(), 1);
  if (rows.is_weighted())
    rows.weights({0, rows.n_rows()}, &weights[weights.size() - rows.n_rows()]);
  total_weight += rows.total_weight();
  is_weighted |= rows.is_weighted();
}

void HeldRows::cut_back(Index count, Index cols) {
  starts.resize(is_sparse ? count + 1 : 1);
  columns.resize(starts.back());
  values.resize((is_sparse ? starts.back() : count * cols) * size_of(type));
  weights.resize(count);
}

double HeldRows::bytes() const {
  return static_cast<double>(values.size() +
                             sizeof(std::int32_t) * (columns.size() + starts.size()) +
                             sizeof(double) * weights.size());
}

Input HeldRows::input(Index cols) const {
  if (!is_sparse)
    return DenseView{values.data(), type, n_rows(), cols, cols * size_of(type), size_of(type)};
  return SparseView{values.data(), type,          n_rows(),      cols,
                    starts.back(), starts.data(), columns.data()};
}

Weights HeldRows::row_weights() const {
  if (!is_weighted) return {};
  return Weights(DenseView{weights.data(), Type::float64, n_rows(), 1, sizeof(double), 0});
}

}  // namespace eigenpca
