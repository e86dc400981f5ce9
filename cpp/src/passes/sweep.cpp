#include "passes/sweep.hpp"

#include <algorithm>

#include "base/tuning.hpp"
#include "passes/relay.hpp"
#include "passes/sparse_cuts.hpp"

namespace eigenpca {
namespace {

// A sparse block is read twice in a Lanczos step, so it should stay in the second-level cache.
constexpr Index kSparseBlockEntries = Index{1} << 14;
constexpr Index kSparseBlockRows = 1024;
// Threads' own totals together: this, or as much as the entries take.
constexpr double kPrivateTotalsBytes = 128e6;
// Bands differ in their entries, so each thread needs several.
constexpr Index kBandsPerWorker = 4;
// A band saves so much on this many columns' totals as it takes to find its entries in one row.
constexpr Index kColumnsPerSearch = 4;

// Stretches of fewer blocks are not worth swapping.
constexpr Index kLeastRelayedBlocks = 4;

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
  const Index least = kBandsPerWorker * workers;
  const Index widest = std::max(tuning.sparse_band_cols, kColumnsPerSearch * rows.n_rows());
  if (rows.n_rows() == 0 || rows.cols() < kBandsPerWorker * widest ||
      rows.cols() < least * kColumnsPerSearch * rows.n_rows()) {
    return sparse(rows, centring, parts_with_totals(rows, entry_cost, column_bytes, team));
  }
  Sweep sweep = sparse(rows, centring, workers);
  sweep.stretches = 1;
  sweep.band_cols_ = column_bands(rows, widest, least);
  sweep.bands = static_cast<Index>(sweep.band_cols_.size());
  sweep.block_entries_ *= sweep.bands;
  return sweep;
}

Index Sweep::work_before(Index row) const {
  return row + (filled_cols_ ? rows_.source().entries_before(row) : 0);
}

Span Sweep::stretch_at(Index index) const {
  if (!filled_cols_ || length_ == 0) return stretch(index, stretches, length_, multiple);
  const auto work = [&](Index row) { return work_before(row); };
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

Sweep::Task Sweep::task_at(Index index) const {
  const Span own = stretch_at(index % stretches);
  return {own, {block_at(own.first, own.end()), {}, true, index % stretches, index / stretches, 0}};
}

void Sweep::take_block(Task& task, int worker, const Visit& visit, Team& team) const {
  Block& block = task.next;
  block.next_rows = block_at(block.rows.end(), task.rows.end());
  block.worker = worker;
  visit(block);
  team.advance(block.rows.count);
  block.rows = block.next_rows;
  block.is_first = false;
}

void Sweep::run(Team& team, const Visit& visit) const {
  team.begin_pass(rows_.n_rows(), length_ * bands);
  const Index count = stretches * bands;
  if (bands > 1 || count == 1 || count > workers_ ||
      length_ < kLeastRelayedBlocks * stretches * block_at(0, length_).count) {
    return team.for_each(count, workers_, [&](Index index, int worker) {
      for (Task task = task_at(index); task.next.rows.count > 0;)
        take_block(task, worker, visit, team);
    });
  }
  const auto work_in = [&](Span rows) {
    return static_cast<double>(work_before(rows.end()) - work_before(rows.first));
  };
  std::vector<Task> tasks(count);
  Relay relay(count);
  team.for_each(count, workers_, [&](Index index, int worker) {
    tasks[index] = task_at(index);
    for (Relay::Runner runner(relay, index); tasks[runner.stretch()].next.rows.count > 0;) {
      Task& task = tasks[runner.stretch()];
      const double share = work_in(task.next.rows) / work_in(task.rows);
      const auto start = std::chrono::steady_clock::now();
      take_block(task, worker, visit, team);
      runner.finish_block(share, std::chrono::steady_clock::now() - start);
    }
  });
}

}  // namespace eigenpca
