#include "passes/outer_products.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/tuning.hpp"
#include "input/sparse_reader.hpp"
#include "linalg/triangle.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/half_dense.hpp"
#include "passes/sweep.hpp"
#include "platform/memory.hpp"

namespace eigenpca {
namespace {

// Each thread needs this many rows a column to repay totals of its own. Sharing one matrix costs
// 15% where cores share no cache.
constexpr double kPrivateRowsPerColumn = 2;
// Threads that share the totals take squares of about this side in turn.
constexpr Index kSquare = 2 * kernels::kPanelMultiple;
// Work that repays totals of its own, if a thread is already waiting to take it.
constexpr double kFlopsPerSharedPart = 2e6;
// From this width on, the memory above the diagonal is worth giving back.
constexpr Index kLeastWidthToRelease = 5000;

// One for each stretch or slot, made by the thread that first needs it.
class Packers {
 public:
  Packers(const Oriented& matrix, const Precision& precision, Index count)
      : matrix_(matrix), precision_(precision), packers_(count) {}

  Packer& operator[](Index index) {
    if (!packers_[index]) packers_[index] = Packer::make(matrix_, precision_);
    return *packers_[index];
  }

  bool has_used_float64() const {
    return std::any_of(packers_.begin(), packers_.end(),
                       [](const auto& own) { return own && own->has_used_float64; });
  }

  OuterProducts result(Matrix lower) {
    Packer* all = nullptr;
    for (const auto& own : packers_) {
      if (!own) continue;
      if (all == nullptr) {
        all = own.get();
        continue;
      }
      all->tallier.merge(own->tallier);
      CellVariances& variances = all->cell_variances;
      variances.greatest = variances.greatest.cwiseMax(own->cell_variances.greatest);
      variances.squares += own->cell_variances.squares;
      variances.faint += own->cell_variances.faint;
    }
    if (all == nullptr) all = &(*this)[0];
    return {std::move(lower), all->tallier.totals(), has_used_float64(),
            std::move(all->cell_variances)};
  }

 private:
  const Oriented& matrix_;
  const Precision& precision_;
  std::vector<std::unique_ptr<Packer>> packers_;
};

// The lower triangle that blocks' products are added to. In float64 that running sum would be the
// largest error of a long pass, so it is carried off at intervals.
class LowerSum {
 public:
  explicit LowerSum(Matrix zero) : running(std::move(zero)) {}

  void count_blocks(Index blocks) {
    blocks_ += blocks;
    if (blocks_ < tuning.blocks_per_carry) return;
    blocks_ = 0;
    if (carried_.size() == 0) carried_ = zeros(running.rows(), running.cols());
    for (Index i = 0; i < running.rows(); ++i) carry(&running(i, 0), &carried_(i, 0), i + 1);
  }

  void merge(LowerSum& other, Team& team) {
    add_lower(running, std::move(other).total(team), team);
  }

  Matrix total(Team& team) && {
    if (carried_.size() > 0) add_lower(running, carried_, team);
    return std::move(running);
  }

  Matrix running;

 private:
  Matrix carried_;
  Index blocks_ = 0;
};

// Each stretch of the rows has totals of its own. Its next block is prefetched during the products.
OuterProducts add_privately(const Oriented& matrix, const Precision& precision, int parts,
                            int workers, Team& team) {
  const Span cols{0, matrix.width()};
  Packers packers(matrix, precision, parts);
  Slots<LowerSum> sums(parts);
  Sweep sweep = Sweep::dense(matrix, Packer::block_rows(precision), workers);
  sweep.stretches = parts;
  sweep.multiple = 4;
  sweep.run(team, [&](const Block& block) {
    Packer& packer = packers[block.stretch];
    LowerSum& sum =
        sums.at(block.stretch, block.is_first ? zeros(cols.count, cols.count) : Matrix());
    packer.pack(block.rows);
    packer.add_product(cols, cols, sum.running, matrix.locate(block.next_rows, cols));
    if (packer.has_used_float64) sum.count_blocks(ceil_div(block.rows.count, kBlockDepth));
  });
  LowerSum& all = sums.merged([&](LowerSum& sum, LowerSum& other) { sum.merge(other, team); });
  return packers.result(std::move(all).total(team));
}

// A larger square reads less for each product, but the threads need several each.
Index side_for(Index width, int workers) {
  const auto are_many = [&](Index side) { return width * width >= 8 * side * side * workers; };
  if (are_many(2 * kSquare)) return 2 * kSquare;
  return are_many(kSquare) || workers <= 2 ? kSquare : kSquare / 2;
}

// The squares on and below the diagonal, the largest first so that threads finish together.
std::vector<std::pair<Span, Span>> lower_squares(Index width, Index side) {
  std::vector<std::pair<Span, Span>> squares;
  for (Index i = 0; i < ceil_div(width, side); ++i) {
    for (Index j = 0; j <= i; ++j)
      squares.emplace_back(piece(i, side, width), piece(j, side, width));
  }
  const auto area = [](const std::pair<Span, Span>& square) {
    const auto& [rows, cols] = square;
    return rows.count * cols.count / (rows.first == cols.first ? 2 : 1);
  };
  std::stable_sort(squares.begin(), squares.end(),
                   [&](const auto& a, const auto& b) { return area(a) > area(b); });
  return squares;
}

// In each round the threads pack a few blocks, then share out the squares of the one matrix of
// totals. A square takes its blocks in order, so the result does not depend on who takes it.
OuterProducts add_together(const Oriented& matrix, const Precision& precision, int workers,
                           Team& team) {
  const Index block_rows = Packer::block_rows(precision);
  const Index width = matrix.width();
  const Index blocks = ceil_div(matrix.length(), block_rows);
  const double bytes = std::max(tuning.private_bytes, 8.0 * width * width);
  const auto affordable = static_cast<Index>(
      bytes / (kBlockDepth * width * (precision == kFloat64 ? sizeof(double) : sizeof(float))));
  const Index wanted = std::max<Index>(width > tuning.widest_cached_totals ? 4 : 2, workers);
  const Index slots = std::max<Index>(1, std::min({blocks, wanted, affordable}));
  const auto squares = lower_squares(width, side_for(width, workers));

  LowerSum sum(uninitialised(width, width));
  team.for_each(ceil_div(width, kSquare), workers, [&](Index band, int) {
    const Span rows = piece(band, kSquare, width);
    sum.running.middleRows(rows.first, rows.count).setZero();
    for (Index i = rows.first; width >= kLeastWidthToRelease && i < rows.end(); ++i)
      release_zeros(&sum.running(i, i), (width - i) * sizeof(double));
  });
  Packers packers(matrix, precision, slots);
  Sweep::dense(matrix, slots * block_rows, 1).run(team, [&](const Block& round) {
    const Index count = ceil_div(round.rows.count, block_rows);
    const auto rows_in = [&](Span all, Index slot) {
      const Span own = piece(slot, block_rows, all);
      return Span{own.first, std::max<Index>(own.count, 0)};
    };
    team.for_each(count, workers,
                  [&](Index slot, int) { packers[slot].pack(rows_in(round.rows, slot)); });
    const auto tasks = static_cast<Index>(squares.size());
    team.for_each(tasks, workers, [&](Index task, int) {
      const auto [rows, cols] = squares[task];
      for (Index slot = 0; slot < count; ++slot) {
        // Each square prefetches a part of the block that this slot takes next.
        const Span next = rows_in(round.next_rows, slot);
        const Span own = stretch(task, tasks, next.count);
        packers[slot].add_product(rows, cols,
                                  sum.running.block(rows.first, cols.first, rows.count, cols.count),
                                  matrix.locate({next.first + own.first, own.count}, {0, width}));
      }
      team.advance();
    });
    if (packers.has_used_float64()) sum.count_blocks(ceil_div(round.rows.count, kBlockDepth));
  });
  return packers.result(std::move(sum).total(team));
}

}  // namespace

OuterProducts outer_products(const Oriented& matrix, const Precision& precision, Team& team) {
  if (matrix.rows.chunked() != nullptr) return in_chunks::outer_products(matrix, precision);
  if (!matrix.transposed && (precision == kFloat32 || precision == kFloat64) &&
      std::isfinite(half_dense_cost(matrix.rows, precision)) &&
      sparse_offset(matrix.centring).isZero(0))
    return half_dense_products(matrix, precision, team);
  const auto width = static_cast<double>(matrix.width());
  const double flops = matrix.length() * (width + 32) * (width + 8);
  const int workers = team.parts(flops);
  if (const double parts = std::min<double>(team.size(), flops / kFlopsPerSharedPart);
      workers == 1 && parts >= 2 && matrix.width() <= tuning.always_private_width) {
    // Too short to start threads for, unless such calls follow each other. The parts are the same
    // either way, and so is the result.
    team.begin_pass(matrix.rows.n_rows(), 1);
    Team shared(team.size());
    shared.share_workers();
    return add_privately(matrix, precision, static_cast<int>(parts), shared.parts(flops), shared);
  }
  const bool are_private = 8 * width * width * workers <= tuning.private_bytes &&
                           (matrix.width() <= tuning.always_private_width ||
                            matrix.length() >= kPrivateRowsPerColumn * width * workers);
  return are_private ? add_privately(matrix, precision, workers, workers, team)
                     : add_together(matrix, precision, workers, team);
}

}  // namespace eigenpca
