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
constexpr double kTallyCellCost = 30;
constexpr double kSparseCellCost = 200;

ColumnTotals dense_totals(const Rows& rows, const Centring& centring, Team& team) {
  // Blocks are long in the direction in which memory runs.
  const Index band = (rows.by_column() ? 1 : 8) * kernels::kPanelMultiple;
  const Index block_rows = !rows.by_column() && rows.cols() > band / 4 ? 64 : 256;
  const int workers = team.parts(kTallyCellCost * rows.cells());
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
  using Table = std::vector<SparseColumn>;
  const Sweep sweep =
      Sweep::sparse_in_bands(rows, centring, kSparseCellCost, sizeof(SparseColumn), team);
  Slots<SparseReader<double>> readers(sweep.workers());
  const auto add = [&](const Block& block, Slots<Table>& tables) {
    const Span cols = sweep.cols_of(block.band);
    Table& own = tables.at(block.stretch, cols.count);
    for (Index j = 0; block.is_first && j < cols.count; ++j)
      own[j].factor = centring.factor[cols.first + j];
    SparseReader<double>& reader = readers.at(block.worker, rows, centring);
    const auto entries = reader.read(block.rows, cols);
    for (Index row = 0, e = 0; row < entries.rows; ++row) {
      const double root = reader.root_weights()[row];
      for (const Index end = entries.starts[row + 1] - entries.starts[0]; e < end; ++e) {
        SparseColumn& column = own[entries.columns[e]];
        const double a = entries.values[e] * (root * column.factor);
        add_compensated(column.high, column.low, a * Eigen::Array2d(root, a));
        column.peak = std::max(column.peak, std::abs(a));
      }
    }
  };
  const Index width = rows.cols();
  ColumnTotals totals{Vector::Zero(width), Vector::Zero(width), Vector::Zero(width)};
  sweep.run_with_tables<Table>(team, add, [&](Index band, Span cols, Slots<Table>& tables) {
    const Index first = sweep.cols_of(band).first;
    tables.for_each([&](const Table& own) {
      for (Index j = cols.first; j < cols.end(); ++j) {
        const SparseColumn& column = own[j - first];
        totals.sums[j] += column.high[0] + column.low[0];
        totals.squares[j] += column.high[1] + column.low[1];
        totals.peaks[j] = std::max(totals.peaks[j], column.peak);
      }
    });
  });
  return totals;
}

}  // namespace

ColumnTotals column_totals(const Rows& rows, const Centring& centring, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::column_totals(rows, centring);
  return rows.is_sparse() ? sparse_totals(rows, centring, team)
                          : dense_totals(rows, centring, team);
}

}  // namespace eigenpca
