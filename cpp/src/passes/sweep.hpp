// The one loop over blocks that every pass runs. The rows of M are cut into stretches, and its
// columns into bands; a task takes the blocks of one stretch and one band in order. Totals that are
// kept by stretch or by band therefore come out the same whichever thread takes which block.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "input/centring.hpp"

namespace eigenpca {

struct Block {
  Span rows;       // never empty
  Span next_rows;  // of the same task; empty after its last block
  bool is_first;   // of its task
  Index stretch;
  Index band;
  int worker;  // the thread, for buffers that carry nothing from block to block
};

class Sweep {
 public:
  using Visit = std::function<void(const Block&)>;

  // Both begin with one stretch for each worker, and one band.
  static Sweep dense(const Oriented& matrix, Index block_rows, int workers);
  // Stretches have about as many entries each, and a block's entries stay in the cache.
  static Sweep sparse(const Rows& rows, const Centring& centring, int workers);
  // For a pass that keeps this many bytes of totals for each column: the same, or if there are far
  // more columns than rows, one stretch in bands, so that a thread holds few totals.
  static Sweep sparse_in_bands(const Rows& rows, const Centring& centring, double entry_cost,
                               double column_bytes, Team& team);

  // Counts as one pass, and reports its progress.
  void run(Team& team, const Visit& visit) const;

  // The same with a Table for each task. Calls add(block, its band's tables), in which the task has
  // the slot of its stretch, and later finish(band, some of its columns, its tables) for them all.
  template <class Table, class Add, class Finish>
  void run_with_tables(Team& team, const Add& add, const Finish& finish) const;

  int workers() const { return workers_; }
  // All the columns, unless `sparse_in_bands` has cut them.
  Span cols_of(Index band) const {
    return band_cols_.empty() ? Span{0, rows_.cols()} : band_cols_[band];
  }

  Index stretches;
  Index bands = 1;
  Index multiple = 1;  // dense stretches are cut at multiples of this

 private:
  // On cache lines of its own, since a thread writes to it at every block.
  struct alignas(64) Task {
    Span rows;
    Block next;
  };

  Sweep(const Rows& rows, Index length, Index block_rows, int workers)
      : stretches(workers),
        rows_(rows),
        length_(length),
        block_rows_(block_rows),
        workers_(workers) {}

  Index work_before(Index row) const;
  Span stretch_at(Index index) const;
  Span block_at(Index first, Index end) const;
  Task task_at(Index index) const;
  void take_block(Task& task, int worker, const Visit& visit, Team& team) const;

  const Rows& rows_;
  Index length_;
  Index block_rows_;
  int workers_;
  std::optional<Index> filled_cols_;  // if cut by entries: the columns that every row gains
  Index block_entries_ = 0;           // and the entries of a block, in all the bands
  std::vector<Span> band_cols_;
};

// How many threads a pass over sparse rows repays, if each has this many bytes for every column.
int parts_with_totals(const Rows& rows, double entry_cost, double column_bytes, Team& team);

// One T for each stretch or worker, made by the thread that first needs it.
template <class T>
class Slots {
 public:
  explicit Slots(Index count) : slots_(count) {}

  template <class... Arguments>
  T& at(Index index, Arguments&&... arguments) {
    std::optional<T>& slot = slots_[index];
    return slot ? *slot : slot.emplace(std::forward<Arguments>(arguments)...);
  }

  // Calls action(T&) for those that were made, in order.
  template <class Action>
  void for_each(const Action& action) {
    for (std::optional<T>& slot : slots_) {
      if (slot) action(*slot);
    }
  }

  // The first, after merge(first, other) for each other. There must be one.
  template <class Merge>
  T& merged(const Merge& merge) {
    T* first = nullptr;
    for_each(
        [&](T& own) { first != nullptr ? merge(*first, own) : static_cast<void>(first = &own); });
    return *first;
  }

 private:
  std::vector<std::optional<T>> slots_;
};

// A band's only table is finished at once, and the next takes its memory.
template <class Table, class Add, class Finish>
void Sweep::run_with_tables(Team& team, const Add& add, const Finish& finish) const {
  if (bands == 1) {
    Slots<Table> tables(stretches);
    run(team, [&](const Block& block) { add(block, tables); });
    team.for_each(workers_, workers_, [&](Index part, int) {
      finish(0, stretch(part, workers_, rows_.cols()), tables);
    });
    return;
  }
  Slots<Slots<Table>> tables(bands);
  run(team, [&](const Block& block) {
    Slots<Table>& own = tables.at(block.band, 1);
    add(block, own);
    if (block.next_rows.count > 0) return;
    finish(block.band, cols_of(block.band), own);
    own = Slots<Table>(0);
  });
}

}  // namespace eigenpca
