#include "rows/column_totals.hpp"

#include <cmath>
#include <cstdlib>
#include <optional>
#include <vector>

#include "rows/reader.hpp"
#include "rows/sparse_reader.hpp"

namespace eigenpca {
namespace {

// What reading one cell takes, in floating-point operations of the kernels.
constexpr double kDenseCellCost = 30;
constexpr double kSparseCellCost = 200;

ColumnTotals dense_totals(const Rows& rows, const Frame& frame, Team& team) {
  // Blocks are long in the direction in which memory runs.
  const DenseView& view = *rows.input().dense();
  const bool row_major = std::abs(view.col_stride) <= std::abs(view.row_stride);
  const Index chunk = (row_major ? 8 : 1) * kernels::kPanelMultiple;
  const Index block_rows = row_major && rows.cols() > chunk / 4 ? 64 : 256;
  const Index chunks = ceil_div(rows.cols(), chunk);
  const int workers = team.parts(kDenseCellCost * rows.cells());
  const Index parts = chunks >= 4 * Index{workers} ? 1 : workers;
  std::vector<Tallier> talliers(parts, Tallier(rows.cols()));
  std::vector<std::optional<Reader<double>>> readers(workers);
  team.begin_pass(rows.count(), rows.count() * chunks);
  team.for_each(parts * chunks, workers, [&](Index task, int worker) {
    auto& reader = readers[worker];
    if (!reader) reader.emplace(Oriented{rows, frame}, block_rows, chunk);
    const Span cols = piece(task / parts, chunk, rows.cols());
    const Span own = share(task % parts, parts, rows.count(), block_rows);
    for (Index first = own.first; first < own.end(); first += block_rows) {
      const Index count = std::min(block_rows, own.end() - first);
      const auto block = reader->read({first, count}, cols);
      talliers[task % parts].add(block, count, cols, reader->root_weights());
      team.advance(count);
    }
  });
  for (Index part = 1; part < parts; ++part) talliers[0].merge(talliers[part]);
  return talliers[0].totals();
}

// One column's totals side by side, so that an entry touches one cache line.
struct SparseColumn {
  double factor = 1;
  double sum = 0, sum_low = 0;
  double squares = 0, squares_low = 0;
  double peak = 0;
};

// The frame shifts only its far columns, so the zeros that are not stored add nothing.
ColumnTotals sparse_totals(const Rows& rows, const Frame& frame, Team& team) {
  const Index cols = rows.cols();
  const int parts = team.parts(kSparseCellCost * rows.cells() * std::min(1.0, rows.cells() / cols));
  std::vector<std::vector<SparseColumn>> columns(parts);
  team.begin_pass(rows.count(), rows.count());
  team.for_each(parts, parts, [&](Index part, int) {
    std::vector<SparseColumn>& own = columns[part];
    own.resize(cols);
    for (Index j = 0; j < cols; ++j) own[j].factor = frame.factor[j];
    SparseReader<double> reader(rows, frame);
    reader.for_each_block(sparse_share(rows, part, parts), team, [&](Span, const auto& block) {
      for (Index row = 0, e = 0; row < block.rows; ++row) {
        const double root = reader.root_weights()[row];
        for (const Index end = block.starts[row + 1] - block.starts[0]; e < end; ++e) {
          SparseColumn& column = own[block.columns[e]];
          const double a = block.values[e] * (root * column.factor);
          add_compensated(column.sum, column.sum_low, a * root);
          add_compensated(column.squares, column.squares_low, a * a);
          column.peak = std::max(column.peak, std::abs(a));
        }
      }
    });
  });
  ColumnTotals totals{Vector::Zero(cols), Vector::Zero(cols), Vector::Zero(cols)};
  for (const std::vector<SparseColumn>& own : columns) {
    for (Index j = 0; j < cols; ++j) {
      totals.sums[j] += own[j].sum + own[j].sum_low;
      totals.squares[j] += own[j].squares + own[j].squares_low;
      totals.peaks[j] = std::max(totals.peaks[j], own[j].peak);
    }
  }
  return totals;
}

}  // namespace

ColumnTotals column_totals(const Rows& rows, const Frame& frame, Team& team) {
  return rows.is_sparse() ? sparse_totals(rows, frame, team) : dense_totals(rows, frame, team);
}

}  // namespace eigenpca
