#include "rows/outer_products.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "rows/reader.hpp"

namespace eigenpca {
namespace {

// The depth of a packed block, in cells.
constexpr Index kBlockDepth = 256;
// Threads add to totals of their own if those take no more than this together, and each has this
// many rows a column to repay them. Sharing one matrix costs 15% where cores share no cache.
constexpr double kPrivateBytes = 24e6;
constexpr double kPrivateRowsPerColumn = 2;
// Totals wider than this leave the cache, so each visit to them adds several blocks.
constexpr Index kWidestCached = 1536;
// Threads that share the totals take squares of this side in turn.
constexpr Index kSquare = 2 * kernels::kPanelMultiple;
// Shared blocks may always take this much memory, and beyond it as much as the totals do.
constexpr double kSharedBlockBytes = 24e6;

// Packs blocks of floats, and tallies them.
template <class T>
class RealSource {
 public:
  using Cell = T;
  static constexpr Index kRowsPerCell = 1;

  explicit RealSource(const Oriented& matrix)
      : reader(matrix, kBlockDepth, matrix.width()),
        tallier_(matrix.width()),
        has_sums_(!matrix.transposed) {}

  kernels::Panels<T> read(Span rows, Span cols) {
    const auto block = reader.read(rows, cols);
    tallier_.add(block, rows.count, cols, has_sums_ ? reader.root_weights() : nullptr);
    return block;
  }

  static ColumnTotals totals(std::vector<std::optional<RealSource>>& sources) {
    Tallier& all = sources[0]->tallier_;
    for (std::size_t i = 1; i < sources.size(); ++i) all.merge(sources[i]->tallier_);
    return all.totals();
  }

  Reader<T> reader;

 private:
  Tallier tallier_;
  bool has_sums_;
};

class ByteSource {
 public:
  using Cell = kernels::Quad;
  static constexpr Index kRowsPerCell = 4;

  explicit ByteSource(const Oriented& matrix)
      : reader(matrix, kRowsPerCell * kBlockDepth, matrix.width()) {}

  kernels::Panels<Cell> read(Span rows, Span cols) { return reader.read(rows, cols); }

  static ColumnTotals totals(std::vector<std::optional<ByteSource>>& sources) {
    Vector sums = Vector::Zero(sources[0]->reader.sums().size());
    for (const auto& source : sources) sums += source->reader.sums();
    return {sums, {}, {}};
  }

  ByteReader reader;
};

// Each thread takes a stretch of the rows, and prefetches its next block while it multiplies.
template <class Source>
OuterProducts add_privately(const Oriented& matrix, int parts, Team& team) {
  constexpr Index block_rows = kBlockDepth * Source::kRowsPerCell;
  const Span cols{0, matrix.width()};
  std::vector<std::optional<Source>> sources(parts);
  std::vector<Matrix> totals(parts);
  team.for_each(parts, parts, [&](Index part, int) {
    Source& source = sources[part].emplace(matrix);
    totals[part] = zeros(cols.count, cols.count);
    const Span own = share(part, parts, matrix.length(), 4);
    const auto block_at = [&](Index first) {
      return Span{first, std::min(block_rows, own.end() - first)};
    };
    for (Span rows = block_at(own.first); rows.count > 0; rows = block_at(rows.end())) {
      const auto block = source.read(rows, cols);
      const Index depth = ceil_div(rows.count, Source::kRowsPerCell);
      auto job = transposed_product(block, block, depth, totals[part]);
      job.lower_only = true;
      run(job, source.reader.locate(block_at(rows.end()), cols));
      team.advance(rows.count);
    }
  });
  for (int part = 1; part < parts; ++part) totals[0].triangularView<Eigen::Lower>() += totals[part];
  return {std::move(totals[0]), Source::totals(sources)};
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
template <class Source>
OuterProducts add_together(const Oriented& matrix, int workers, Team& team) {
  using Cell = typename Source::Cell;
  constexpr Index block_rows = kBlockDepth * Source::kRowsPerCell;
  const Index width = matrix.width();
  const Index blocks = ceil_div(matrix.length(), block_rows);
  const double room = std::max(kSharedBlockBytes, 8.0 * width * width);
  const auto affordable = static_cast<Index>(room / (kBlockDepth * width * sizeof(Cell)));
  const Index slots =
      std::min({blocks, std::max<Index>(width > kWidestCached ? 4 : 2, workers), affordable});
  const bool few_squares = width * width < 8 * kSquare * kSquare * workers;
  const auto squares = lower_squares(width, few_squares && workers > 2 ? kSquare / 2 : kSquare);
  const Index panel_width = kernels::active<Cell>().panel_width;

  Matrix totals = uninitialised(width, width);
  team.for_each(ceil_div(width, kSquare), workers, [&](Index band, int) {
    const Span rows = piece(band, kSquare, width);
    totals.middleRows(rows.first, rows.count).setZero();
  });
  std::vector<std::optional<Source>> sources(slots);
  std::vector<kernels::Panels<Cell>> packed(slots);
  for (Index first = 0; first < blocks; first += slots) {
    const Index count = std::min(slots, blocks - first);
    const auto rows_in = [&](Index slot) {
      return piece(first + slot, block_rows, matrix.length());
    };
    team.for_each(count, workers, [&](Index slot, int) {
      if (!sources[slot]) sources[slot].emplace(matrix);
      packed[slot] = sources[slot]->read(rows_in(slot), {0, width});
    });
    team.for_each(static_cast<Index>(squares.size()), workers, [&](Index task, int) {
      const auto [rows, cols] = squares[task];
      for (Index slot = 0; slot < count; ++slot) {
        const auto from = [&](Index col) -> kernels::Panels<Cell> {
          const Index stride = packed[slot].panel_stride;
          return {packed[slot].data + col / panel_width * stride, stride};
        };
        auto job = transposed_product(from(rows.first), from(cols.first),
                                      ceil_div(rows_in(slot).count, Source::kRowsPerCell),
                                      totals.block(rows.first, cols.first, rows.count, cols.count));
        job.lower_only = rows.first == cols.first;
        // Each square prefetches its share of the block that this slot takes next.
        const Span next = rows_in(slots + slot);
        const Span own =
            share(task, static_cast<Index>(squares.size()), std::max<Index>(next.count, 0));
        run(job, sources[slot]->reader.locate({next.first + own.first, own.count}, {0, width}));
      }
      team.advance();
    });
    team.advance(rows_in(count - 1).end() - rows_in(0).first);
  }
  return {std::move(totals), Source::totals(sources)};
}

template <class Source>
OuterProducts add_all(const Oriented& matrix, Team& team) {
  const auto width = static_cast<double>(matrix.width());
  const int workers = team.parts(matrix.length() * (width + 32) * (width + 8));
  team.begin_pass(matrix.rows.count(), matrix.length());
  const bool are_private =
      8 * width * width * workers <= kPrivateBytes &&
      (width <= 2 * kSquare || matrix.length() >= kPrivateRowsPerColumn * width * workers);
  return are_private ? add_privately<Source>(matrix, workers, team)
                     : add_together<Source>(matrix, workers, team);
}

}  // namespace

template <class T>
OuterProducts outer_products(const Oriented& matrix, Team& team) {
  return add_all<RealSource<T>>(matrix, team);
}

template OuterProducts outer_products<float>(const Oriented&, Team&);
template OuterProducts outer_products<double>(const Oriented&, Team&);

OuterProducts byte_outer_products(const Oriented& matrix, Team& team) {
  OuterProducts products = add_all<ByteSource>(matrix, team);
  for (Index i = 0; i < matrix.width(); ++i) {
    products.lower.row(i).head(i + 1).array() -= 128 * products.totals.sums[i];
  }
  return products;
}

}  // namespace eigenpca
