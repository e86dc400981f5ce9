#include "passes/sweep.hpp"

#include <algorithm>

#include "base/tuning.hpp"

namespace eigenpca {
namespace {

// A sparse block is read twice in a Lanczos step, so it should stay in the second-level cache.
constexpr Index kSparseBlockEntries = Index{1} << 14;
constexpr Index kSparseBlockRows = 1024;
// Threads' own totals together: this, or as much as the entries take.
constexpr double kPrivateTotalsBytes = 128e6;
// Some bands hold far more entries than others, so each thread needs several.
constexpr Index kBandsPerWorker = 4;
// A band saves so much on this many columns' totals as it takes to find its entries in one row.
constexpr Index kColumnsPerSearch = 4;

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

int parts_with_totals(const Rows& rows, double entry_cost, double column_bytes, Team& team) {
  const double bytes = std::max(kPrivateTotalsBytes, 12 * rows.cells());
  // With fewer entries than columns, the totals cost more than the entries.
  const int parts =
      team.parts(entry_cost * rows.cells() * std::min(1.0, rows.cells() / rows.cols()));
  return static_cast<int>(std::min<double>(parts, 1 + bytes / (column_bytes * rows.cols())));
}

Sweep Sweep::dense(const Oriented& matrix, Index block_rows, int workers) {
  return {matrix.rows, matrix.length(), block_rows, workers};
}

Sweep Sweep::sparse(const Rows& rows, const Centring& centring, int workers) {
  Sweep sweep(rows, rows.n_rows(), kSparseBlockRows, workers);
  sweep.filled_cols_ = static_cast<Index>(centring.far_columns.size());
  sweep.block_entries_ = kSparseBlockEntries;
  return sweep;
}

Sweep Sweep::sparse_in_bands(const Rows& rows, const Centring& centring, double entry_cost,
                             double column_bytes, Team& team) {
  const int workers = team.parts(entry_cost * rows.cells());
  const Index cached = rows.cols() / tuning.sparse_band_cols;
  const Index repaid = rows.cols() / (kColumnsPerSearch * std::max<Index>(rows.n_rows(), 1));
  const Index bands = std::min(repaid, std::max(cached, kBandsPerWorker * workers));
  if (cached < kBandsPerWorker || bands < kBandsPerWorker * workers) {
    return sparse(rows, centring, parts_with_totals(rows, entry_cost, column_bytes, team));
  }
  Sweep sweep = sparse(rows, centring, workers);
  sweep.stretches = 1;
  sweep.bands = bands;
  sweep.block_entries_ *= bands;
  return sweep;
}

Span Sweep::stretch_at(Index index) const {
  if (!filled_cols_ || length_ == 0) return stretch(index, stretches, length_, multiple);
  const auto work = [&](Index row) { return rows_.source().entries_before(row) + row; };
  const auto edge = [&](Index at) {
    return first_row_reaching(0, length_, work(length_) * at / stretches, work);
  };
  return {edge(index), edge(index + 1) - edge(index)};
}

Span Sweep::block_at(Index first, Index end) const {
  end = std::min(end, first + block_rows_);
  if (filled_cols_ && first < end) {
    const auto work = [&](Index row) {
      return rows_.source().entries_before(row) + row * *filled_cols_;
    };
    end = first_row_reaching(first + 1, end, work(first) + block_entries_, work);
  }
  return {first, end - first};
}

void Sweep::run(Team& team, const std::function<void(const Block&)>& visit) const {
  team.begin_pass(rows_.n_rows(), length_ * bands);
  team.for_each(stretches * bands, workers_, [&](Index task, int worker) {
    const Span own = stretch_at(task % stretches);
    Block block{
        block_at(own.first, own.end()), {}, true, task % stretches, task / stretches, worker};
    for (; block.rows.count > 0; block.rows = block.next_rows, block.is_first = false) {
      block.next_rows = block_at(block.rows.end(), own.end());
      visit(block);
      team.advance(block.rows.count);
    }
  });
}

}  // namespace eigenpca
