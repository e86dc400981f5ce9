#include "model/dense_scores.hpp"

#include <algorithm>
#include <type_traits>

#include "base/tuning.hpp"
#include "input/line_reader.hpp"
#include "platform/processor.hpp"

namespace eigenpca {
namespace {

// Blocks have about this many cells, and whole tiles of rows.
constexpr Index kBlockCells = Index{1} << 15;
constexpr Index kLeastBlockRows = 24;
// Floats in place become doubles anew for every four components. Past this many, a copy is quicker.
Index most_widened_in_place() { return has_separate_adders() ? 32 : 8; }
// So it is past this many where rows of floats lie whole pages apart, and evict each other.
constexpr Index kMostPagesApartInPlace = 16;
constexpr Index kPageBytes = 4096;
// Fewer such rows do not repay setting up for that.
constexpr Index kLeastRowsToCopy = 64;

bool are_pages_apart(const Rows& rows) {
  if (rows.n_rows() < kLeastRowsToCopy) return false;
  return rows.source().window({0, 2}, {0, 1}).cells.dense()->row_stride % kPageBytes == 0;
}

}  // namespace

template <class T>
void score_dense_rows(const ModelState& model, const Rows& rows, bool keeps_rows_whole, Team& team,
                      const TakeScores& take) {
  const Index count = model.n_components();
  const bool widens = std::is_same_v<T, double> && rows.type() != Type::float64;
  const bool clashes = std::is_same_v<T, float> && are_pages_apart(rows);
  const Index most_in_place = widens    ? most_widened_in_place()
                              : clashes ? kMostPagesApartInPlace
                                        : count;
  const FloatCopy* const copy = std::is_same_v<T, float> ? &model.float_copy() : nullptr;
  LineSource<T> source{{rows, model.centring}};
  // Rows in place would need the scales in the components, which are kept without them.
  if (!model.is_scaled && count <= most_in_place && can_stay_in_place<T>(rows)) {
    if constexpr (std::is_same_v<T, float>) {
      source.shift = copy->high.data();
    } else {
      source.shift = model.mean.data();
    }
  }
  const auto components = [&](Span own, Span cols) {
    if constexpr (std::is_same_v<T, float>) {
      return copy->components.map().block(own.first, cols.first, own.count, cols.count);
    } else {
      return model.components.block(own.first, cols.first, own.count, cols.count);
    }
  };

  const Index width = std::min(model.cols(), tuning.band_cols);
  const Index block_rows =
      round_up(std::max(kBlockCells / width, rows.by_column() ? kernels::kPanelMultiple : 1),
               kLeastBlockRows);
  const int parts = team.parts(mapping_flops(model, rows.n_rows()));
  const auto score = [&](const Block& block, Span own, LineReader<T>& reader, Matrix& scores) {
    resized(scores, block.rows.count, own.count).setZero();
    for (Index band = 0; band < ceil_div(model.cols(), width); ++band) {
      const Span cols = piece(band, width, model.cols());
      const auto lines = reader.read(block.rows, cols);
      add_dots(lines, components(own, cols), scores, reader.locate(block.next_rows, cols));
    }
    if (copy != nullptr && source.is_in_place())
      scores.rowwise() -= copy->low_scores.segment(own.first, own.count);
    take(block, own.first, scores);
  };
  Sweep sweep = Sweep::dense(source.matrix, block_rows, parts);
  if (rows.n_rows() <= block_rows && !keeps_rows_whole) {
    // Each thread keeps its components in its own cache, and touches little that another has.
    sweep.stretches = 1;
    sweep.bands = std::min<Index>(parts, ceil_div(count, kernels::kRowMultiple));
    return sweep.run(team, [&, bands = sweep.bands](const Block& block) {
      LineReader<T> reader(source, block_rows, width);
      Matrix scores;
      score(block, stretch(block.band, bands, count, kernels::kRowMultiple), reader, scores);
    });
  }
  Slots<LineReader<T>> readers(parts);
  Slots<Matrix> buffers(parts);
  sweep.run(team, [&](const Block& block) {
    score(block, {0, count}, readers.at(block.worker, source, block_rows, width),
          buffers.at(block.worker));
  });
}

template void score_dense_rows<float>(const ModelState&, const Rows&, bool, Team&,
                                      const TakeScores&);
template void score_dense_rows<double>(const ModelState&, const Rows&, bool, Team&,
                                       const TakeScores&);

}  // namespace eigenpca
