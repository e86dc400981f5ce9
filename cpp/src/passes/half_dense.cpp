// Row j of the lower triangle is the sum, over column j's entries, of each times its row of M up to
// that column. So an entry costs as much as its column's place, and the common columns go first.
// A sum has the terms of a dense block's, less its zeros, and no more rounding error.
#include "passes/half_dense.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/tuning.hpp"
#include "input/sparse_reader.hpp"
#include "linalg/packed.hpp"
#include "passes/moments.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

using kernels::kStripWidth;

// In flops of the product kernel: an entry times a cell of the filled operand, in float64; sorting
// an entry into its column; a cell of the filled operand; and a block's visit to one total.
constexpr double kProductCost = 3;
constexpr double kSortingCost = 250;
constexpr double kCellCost = 8;
constexpr double kTotalCost = 8;
// Clearing the totals and putting them in order, for each cell of the square.
constexpr double kSquareCost = 400;
// Filling in a cell for both operands.
constexpr double kDenseCellCost = 60;
// The mean place of an entry's column, as a share of all: a half if they are equally common.
constexpr double kMeanPlace = 0.4;
// The rows from which the columns' order is taken.
constexpr Index kOrderingRows = 255;
// A round has about this many entries, in no more blocks than this.
constexpr double kRoundEntries = 2e5;
constexpr Index kMostRoundBlocks = 32;
// In a block, and in the reader that it came through.
constexpr double kEntryBytes = 24;

struct ColumnOrder {
  explicit ColumnOrder(const Rows& rows) : columns(rows.cols()), places(rows.cols()) {
    const auto counts = stored_in_sample(rows, std::min(kOrderingRows, rows.n_rows()));
    std::iota(columns.begin(), columns.end(), 0);
    std::stable_sort(columns.begin(), columns.end(),
                     [&](Index a, Index b) { return counts[a] > counts[b]; });
    for (Index place = 0; place < rows.cols(); ++place) places[columns[place]] = place;
  }

  std::vector<Index> columns;  // in each place
  std::vector<Index> places;   // of each column
};

// A block of M times a gain, by columns and with those in their places.
template <class T>
class ColumnBlock {
 public:
  void read(const Oriented& matrix, Span rows, const std::vector<Index>& places,
            const Vector& factors, SparseReader<T>& reader) {
    RandomStream random = block_random(matrix, rows);
    gain = matrix.extra_factors != nullptr ? random_gain(random) : 1;
    const auto entries = reader.read(rows);
    const Index count = entries.starts[rows.count] - entries.starts[0];
    root_weights = reader.root_weights();
    // Column p is counted at p + 2, so that filling it moves its start to p + 1, and the next one's
    // to its own.
    starts_.assign(places.size() + 2, 0);
    std::for_each_n(entries.columns, count, [&](Index j) { ++starts_[places[j] + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows_.resize(std::max<std::size_t>(count, rows_.size()));
    values_.resize(rows_.size());
    for (Index row = 0, e = 0; row < rows.count; ++row) {
      const double own = gain * root_weights[row];
      for (const Index end = entries.starts[row + 1] - entries.starts[0]; e < end; ++e) {
        const Index j = entries.columns[e];
        const Index to = starts_[places[j] + 1]++;
        rows_[to] = static_cast<std::int32_t>(row);
        values_[to] = static_cast<T>(entries.values[e] * (own * factors[j]));
      }
    }
  }

  // The columns from this place on, as rows.
  kernels::SparseBlock<T> from(Index place) const {
    return {&starts_[place], rows_.data() + starts_[place], values_.data() + starts_[place],
            static_cast<Index>(starts_.size()) - 2 - place};
  }

  void fill_in(Span cols, const Packed<T>& strip) const {
    const Index width = kernels::panel_width<T>();
    for (Index j = 0; j < kStripWidth; j += width)
      std::fill_n(strip.at(0, j).data, root_weights.size() * width, T{0});
    for (Index j = 0; j < cols.count; ++j) {
      T* const column = strip.at(0, j).data + j % width;
      for (Index e = starts_[cols.first + j]; e < starts_[cols.first + j + 1]; ++e)
        column[rows_[e] * width] = values_[e];
    }
  }

  double gain = 1;
  Vector root_weights;

 private:
  std::vector<Index> starts_;
  std::vector<std::int32_t> rows_;
  std::vector<T> values_;
};

// The totals of one strip of columns, from its diagonal down. As in a dense scatter, the running
// sum of float64 products is carried off at intervals.
struct StripSum {
  explicit StripSum(Index rows) : running(rows * kStripWidth), cells(rows * kStripWidth) {
    std::fill_n(running.data(), cells, 0.0);
  }

  void count_block() {
    if (++blocks % tuning.blocks_per_carry != 0) return;
    carried.resize(cells);
    carry(running.data(), carried.data(), cells);
  }

  // Puts one row's first totals in their columns.
  void copy_row(Index row, Index count, const Index* columns, double* out) const {
    for (Index j = 0, at = row * kStripWidth; j < count; ++j, ++at)
      out[columns[j]] = running.data()[at] + (carried.empty() ? 0 : carried[at]);
  }

  Aligned<double> running;
  std::vector<double> carried;
  Index cells;
  Index blocks = 0;
};

// Back to the columns' own order. Each total first goes to the row of its later place, which may be
// above the diagonal; then the two triangles are added.
Matrix gathered(Slots<StripSum>& sums, const ColumnOrder& order, int workers, Team& team) {
  const auto width = static_cast<Index>(order.places.size());
  const Index strips = ceil_div(width, kStripWidth);
  Matrix lower = uninitialised(width, width);
  team.for_each(strips, workers, [&](Index task, int) {
    const Span band = piece(strips - 1 - task, kStripWidth, width);
    for (Index place = band.first; place < band.end(); ++place) {
      double* const row = lower.row(order.columns[place]).setZero().data();
      for (Index first = 0; first <= place; first += kStripWidth) {
        sums.at(first / kStripWidth, 0)
            .copy_row(place - first, std::min(kStripWidth, place + 1 - first),
                      &order.columns[first], row);
      }
    }
  });
  team.for_each(strips, workers, [&](Index task, int) {
    const Span band = piece(strips - 1 - task, kStripWidth, width);
    for (Index first = 0; first < band.end(); first += kStripWidth) {
      for (Index i = band.first; i < band.end(); ++i) {
        for (Index j = first; j < std::min(i, first + kStripWidth); ++j) lower(i, j) += lower(j, i);
      }
    }
  });
  return lower;
}

// As many for each thread, unless that would take more memory than the totals.
Index blocks_in_round(const Rows& rows, int workers) {
  const double entries = 1 + kBlockDepth * rows.cells() / rows.n_rows();  // of a block
  const auto wanted =
      static_cast<Index>(std::clamp<double>(kRoundEntries / entries, 1, kMostRoundBlocks));
  const double bytes = std::max(tuning.private_bytes, 8.0 * rows.cols() * rows.cols());
  return std::min(round_up(wanted, workers),
                  1 + static_cast<Index>(bytes / (kEntryBytes * entries)));
}

// In each round the threads sort a few blocks by column, then share out the strips. A strip takes
// its blocks in order, so the result does not depend on the threads.
template <class T>
OuterProducts products_in(const Oriented& matrix, int workers, Team& team) {
  const Rows& rows = matrix.rows;
  const Index width = rows.cols();
  const Index strips = ceil_div(width, kStripWidth);
  const ColumnOrder order(rows);
  const std::vector<Index>& places = order.places;
  Vector factors = matrix.centring.factor;
  if (matrix.extra_factors != nullptr) factors.array() *= matrix.extra_factors->array();
  const Index slots = blocks_in_round(rows, workers);

  std::vector<ColumnBlock<T>> blocks(slots);
  Slots<SparseReader<T>> readers(workers);
  Slots<Packed<T>> filled(workers);
  Slots<StripSum> sums(strips);
  Tallier tallier(width);
  Sweep::dense(matrix, slots * kBlockDepth, 1).run(team, [&](const Block& round) {
    const Index count = ceil_div(round.rows.count, kBlockDepth);
    team.for_each(count, workers, [&](Index slot, int worker) {
      blocks[slot].read(matrix, piece(slot, kBlockDepth, round.rows), places, factors,
                        readers.at(worker, rows, matrix.centring));
    });
    team.for_each(strips, workers, [&](Index index, int worker) {
      const Span cols = piece(index, kStripWidth, width);
      const Packed<T>& strip = filled.at(worker, kBlockDepth, kStripWidth);
      StripSum& sum = sums.at(index, width - cols.first);
      std::for_each_n(blocks.begin(), count, [&](const ColumnBlock<T>& block) {
        block.fill_in(cols, strip);
        tallier.add(strip.at(), block.root_weights.size(), cols,
                    rows.is_weighted() ? block.root_weights.data() : nullptr, block.gain);
        kernels::active<T>().sparse_times_strip(block.from(cols.first), strip.at(),
                                                1 / (block.gain * block.gain), sum.running.data());
        if (std::is_same_v<T, double>) sum.count_block();
      });
      team.advance();
    });
  });
  const ColumnTotals totals = tallier.totals();
  return {gathered(sums, order, workers, team),
          {totals.sums(places), totals.squares(places), totals.peaks(places),
           totals.block_squares(places)},
          std::is_same_v<T, double>};
}

}  // namespace

double half_dense_cost(const Rows& rows, const Precision& precision) {
  const double width = rows.cols();
  const double cells = rows.n_rows() * width;
  const double cost = rows.cells() * (kSortingCost + kProductCost * precision.cost *
                                                         (kMeanPlace * width + kStripWidth / 2.0)) +
                      cells * (kCellCost + kTotalCost * width / (2 * kBlockDepth)) +
                      kSquareCost * width * width;
  return rows.is_sparse() && cost < cells * (precision.cost * width + kDenseCellCost) ? cost
                                                                                      : HUGE_VAL;
}

OuterProducts half_dense_products(const Oriented& matrix, const Precision& precision, Team& team) {
  const int workers = team.parts(half_dense_cost(matrix.rows, precision));
  return with_real(precision,
                   [&](auto real) { return products_in<decltype(real)>(matrix, workers, team); });
}

}  // namespace eigenpca
