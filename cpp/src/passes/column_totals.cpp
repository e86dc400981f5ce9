#include "passes/column_totals.hpp"

#include <cmath>
#include <vector>

#include "input/reader.hpp"
#include "input/sparse_reader.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// What reading one cell takes, in floating-point operations of the kernels.
constexpr double kDenseCellCost = 30;
constexpr double kSparseCellCost = 200;

ColumnTotals dense_totals(const Rows& rows, const Centring& centring, Team& team) {
  // Blocks are long in the direction in which memory runs.
  const Index band = (rows.by_column() ? 1 : 8) * kernels::kPanelMultiple;
  const Index block_rows = !rows.by_column() && rows.cols() > band / 4 ? 64 : 256;
  const int workers = team.parts(kDenseCellCost * rows.cells());
  const Oriented matrix{rows, centring};
  Sweep sweep = Sweep::dense(matrix, block_rows, workers);
  sweep.multiple = block_rows;
  sweep.bands = ceil_div(rows.cols(), band);
  if (sweep.bands >= 4 * Index{workers}) sweep.stretches = 1;
  const Index parts = sweep.stretches;
  std::vector<Tallier> talliers(parts, Tallier(rows.cols()));
  Slots<Reader<double>> readers(workers);
  sweep.run(team, [&](const Block& block) {
    Reader<double>& reader = readers.at(block.worker, matrix, block_rows, band);
    const Span cols = piece(block.band, band, rows.cols());
    const auto packed = reader.read(block.rows, cols);
    talliers[block.stretch].add(packed, block.rows.count, cols, reader.root_weights());
  });
  for (Index part = 1; part < parts; ++part) talliers[0].merge(talliers[part]);
  return talliers[0].totals();
}

// One column's totals side by side, so that an entry touches one cache line.
struct alignas(64) SparseColumn {
  Eigen::Array2d high{0, 0}, low{0, 0};  // of the sum, and of the squares
  double factor = 1;
  double peak = 0;
};

// Only the far columns are shifted, so the zeros that are not stored add nothing.
ColumnTotals sparse_totals(const Rows& rows, const Centring& centring, Team& team) {
  const Index cols = rows.cols();
  const int parts = parts_with_totals(rows, kSparseCellCost, sizeof(SparseColumn), team);
  std::vector<std::vector<SparseColumn>> columns(parts);
  Slots<SparseReader<double>> readers(parts);
  Sweep::sparse(rows, centring, parts).run(team, [&](const Block& block) {
    std::vector<SparseColumn>& own = columns[block.stretch];
    if (own.empty()) {
      own.resize(cols);
      for (Index j = 0; j < cols; ++j) own[j].factor = centring.factor[j];
    }
    SparseReader<double>& reader = readers.at(block.worker, rows, centring);
    const auto entries = reader.read(block.rows);
    for (Index row = 0, e = 0; row < entries.rows; ++row) {
      const double root = reader.root_weights()[row];
      for (const Index end = entries.starts[row + 1] - entries.starts[0]; e < end; ++e) {
        SparseColumn& column = own[entries.columns[e]];
        const double a = entries.values[e] * (root * column.factor);
        add_compensated(column.high, column.low, a * Eigen::Array2d(root, a));
        column.peak = std::max(column.peak, std::abs(a));
      }
    }
  });
  ColumnTotals totals{Vector::Zero(cols), Vector::Zero(cols), Vector::Zero(cols)};
  for (const std::vector<SparseColumn>& own : columns) {
    for (Index j = 0; j < static_cast<Index>(own.size()); ++j) {
      totals.sums[j] += own[j].high[0] + own[j].low[0];
      totals.squares[j] += own[j].high[1] + own[j].low[1];
      totals.peaks[j] = std::max(totals.peaks[j], own[j].peak);
    }
  }
  return totals;
}

}  // namespace

ColumnTotals column_totals(const Rows& rows, const Centring& centring, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::column_totals(rows, centring);
  return rows.is_sparse() ? sparse_totals(rows, centring, team)
                          : dense_totals(rows, centring, team);
}

}  // namespace eigenpca
