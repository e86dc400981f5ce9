#include "passes/outer_products.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/tuning.hpp"
#include "input/reader.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// Each thread needs this many rows a column to repay totals of its own. Sharing one matrix costs
// 15% where cores share no cache.
constexpr double kPrivateRowsPerColumn = 2;
// Threads that share the totals take squares of this side in turn.
constexpr Index kSquare = 2 * kernels::kPanelMultiple;

// Packs blocks of floats, and tallies them.
template <class T>
class RealPacker {
 public:
  using Cell = T;
  static constexpr Index kRowsPerCell = 1;

  explicit RealPacker(const Oriented& matrix)
      : reader(matrix, kBlockDepth, matrix.width()),
        tallier_(matrix.width()),
        has_sums_(!matrix.transposed) {}

  kernels::Panels<T> read(Span rows, Span cols) {
    const auto block = reader.read(rows, cols);
    tallier_.add(block, rows.count, cols, has_sums_ ? reader.root_weights() : nullptr);
    return block;
  }

  void merge(const RealPacker& other) { tallier_.merge(other.tallier_); }
  ColumnTotals totals() const { return tallier_.totals(); }

  Reader<T> reader;

 private:
  Tallier tallier_;
  bool has_sums_;
};

class BytePacker {
 public:
  using Cell = kernels::Quad;
  static constexpr Index kRowsPerCell = 4;

  explicit BytePacker(const Oriented& matrix)
      : reader(matrix, kRowsPerCell * kBlockDepth, matrix.width()) {}

  kernels::Panels<Cell> read(Span rows, Span cols) { return reader.read(rows, cols); }

  void merge(const BytePacker& other) { others_sums_ += other.reader.sums(); }
  ColumnTotals totals() const { return {reader.sums() + others_sums_, {}, {}}; }

  ByteReader reader;

 private:
  Vector others_sums_ = Vector::Zero(reader.sums().size());
};

template <class Packer>
ColumnTotals totals_of(Slots<Packer>& packers) {
  return packers.merged([](Packer& all, const Packer& other) { all.merge(other); }).totals();
}

// The lower triangle that blocks' products are added to. In float64 that running sum would be the
// largest error of a long pass, so it is carried off at intervals.
template <class Cell>
class LowerSum {
 public:
  explicit LowerSum(Matrix zero) : running(std::move(zero)) {}

  void count_blocks(Index blocks) {
    blocks_ += blocks;
    if (!std::is_same_v<Cell, double> || blocks_ < tuning.blocks_per_carry) return;
    blocks_ = 0;
    if (carried_.size() == 0) carried_ = zeros(running.rows(), running.cols());
    for (Index i = 0; i < running.rows(); ++i) carry(&running(i, 0), &carried_(i, 0), i + 1);
  }

  void merge(const LowerSum& other) {
    running.triangularView<Eigen::Lower>() += other.running;
    if (other.carried_.size() > 0) running.triangularView<Eigen::Lower>() += other.carried_;
  }

  Matrix total() && {
    if (carried_.size() > 0) running.triangularView<Eigen::Lower>() += carried_;
    return std::move(running);
  }

  Matrix running;

 private:
  Matrix carried_;
  Index blocks_ = 0;
};

// Each thread takes a stretch of the rows, and prefetches its next block while it multiplies.
template <class Packer>
OuterProducts add_privately(const Oriented& matrix, int parts, Team& team) {
  using Sum = LowerSum<typename Packer::Cell>;
  const Span cols{0, matrix.width()};
  Slots<Packer> packers(parts);
  Slots<Sum> sums(parts);
  Sweep sweep = Sweep::dense(matrix, kBlockDepth * Packer::kRowsPerCell, parts);
  sweep.multiple = 4;
  sweep.run(team, [&](const Block& block) {
    Packer& packer = packers.at(block.stretch, matrix);
    Sum& sum = sums.at(block.stretch, block.is_first ? zeros(cols.count, cols.count) : Matrix());
    const auto packed = packer.read(block.rows, cols);
    const Index depth = ceil_div(block.rows.count, Packer::kRowsPerCell);
    auto job = transposed_product(packed, packed, depth, sum.running);
    job.lower_only = true;
    run(job, packer.reader.locate(block.next_rows, cols));
    sum.count_blocks(1);
  });
  Sum& all = sums.merged([](Sum& sum, const Sum& other) { sum.merge(other); });
  return {std::move(all).total(), totals_of(packers)};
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
template <class Packer>
OuterProducts add_together(const Oriented& matrix, int workers, Team& team) {
  using Cell = typename Packer::Cell;
  constexpr Index block_rows = kBlockDepth * Packer::kRowsPerCell;
  const Index width = matrix.width();
  const Index blocks = ceil_div(matrix.length(), block_rows);
  const double bytes = std::max(tuning.private_bytes, 8.0 * width * width);
  const auto affordable = static_cast<Index>(bytes / (kBlockDepth * width * sizeof(Cell)));
  const Index wanted = std::max<Index>(width > tuning.widest_cached_totals ? 4 : 2, workers);
  const Index slots = std::max<Index>(1, std::min({blocks, wanted, affordable}));
  const bool few_squares = width * width < 8 * kSquare * kSquare * workers;
  const auto squares = lower_squares(width, few_squares && workers > 2 ? kSquare / 2 : kSquare);
  const Index panel_width = kernels::active<Cell>().panel_width;

  LowerSum<Cell> sum(uninitialised(width, width));
  team.for_each(ceil_div(width, kSquare), workers, [&](Index band, int) {
    const Span rows = piece(band, kSquare, width);
    sum.running.middleRows(rows.first, rows.count).setZero();
  });
  Slots<Packer> packers(slots);
  std::vector<kernels::Panels<Cell>> packed(slots);
  Sweep::dense(matrix, slots * block_rows, 1).run(team, [&](const Block& round) {
    const Index count = ceil_div(round.rows.count, block_rows);
    const auto rows_in = [&](Span all, Index slot) {
      const Span own = piece(slot, block_rows, all.count);
      return Span{all.first + own.first, std::max<Index>(own.count, 0)};
    };
    team.for_each(count, workers, [&](Index slot, int) {
      packed[slot] = packers.at(slot, matrix).read(rows_in(round.rows, slot), {0, width});
    });
    const auto tasks = static_cast<Index>(squares.size());
    team.for_each(tasks, workers, [&](Index task, int) {
      const auto [rows, cols] = squares[task];
      for (Index slot = 0; slot < count; ++slot) {
        const auto from = [&](Index col) -> kernels::Panels<Cell> {
          const Index stride = packed[slot].panel_stride;
          return {packed[slot].data + col / panel_width * stride, stride};
        };
        auto job =
            transposed_product(from(rows.first), from(cols.first),
                               ceil_div(rows_in(round.rows, slot).count, Packer::kRowsPerCell),
                               sum.running.block(rows.first, cols.first, rows.count, cols.count));
        job.lower_only = rows.first == cols.first;
        // Each square prefetches a part of the block that this slot takes next.
        const Span next = rows_in(round.next_rows, slot);
        const Span own = stretch(task, tasks, next.count);
        run(job, packers.at(slot, matrix)
                     .reader.locate({next.first + own.first, own.count}, {0, width}));
      }
      team.advance();
    });
    sum.count_blocks(count);
  });
  return {std::move(sum).total(), totals_of(packers)};
}

template <class Packer>
OuterProducts add_all(const Oriented& matrix, Team& team) {
  const auto width = static_cast<double>(matrix.width());
  const int workers = team.parts(matrix.length() * (width + 32) * (width + 8));
  const bool are_private = 8 * width * width * workers <= tuning.private_bytes &&
                           (matrix.width() <= tuning.always_private_width ||
                            matrix.length() >= kPrivateRowsPerColumn * width * workers);
  return are_private ? add_privately<Packer>(matrix, workers, team)
                     : add_together<Packer>(matrix, workers, team);
}

}  // namespace

template <class T>
OuterProducts outer_products(const Oriented& matrix, Team& team) {
  return add_all<RealPacker<T>>(matrix, team);
}

template OuterProducts outer_products<float>(const Oriented&, Team&);
template OuterProducts outer_products<double>(const Oriented&, Team&);

OuterProducts byte_outer_products(const Oriented& matrix, Team& team) {
  OuterProducts products = add_all<BytePacker>(matrix, team);
  for (Index i = 0; i < matrix.width(); ++i) {
    products.lower.row(i).head(i + 1).array() -= 128 * products.totals.sums[i];
  }
  return products;
}

}  // namespace eigenpca
