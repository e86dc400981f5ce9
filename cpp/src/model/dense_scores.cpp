#include "model/dense_scores.hpp"

#include <algorithm>
#include <optional>
#include <type_traits>

#include "base/tuning.hpp"
#include "input/line_reader.hpp"

namespace eigenpca {
namespace {

// Blocks have about this many cells, and whole tiles of rows.
constexpr Index kBlockCells = Index{1} << 15;
constexpr Index kLeastBlockRows = 24;
// Floats in place become doubles anew for every four components. Past this many, a copy is quicker.
constexpr Index kMostWidenedInPlace = 8;
// So it is past this many where rows of floats lie whole pages apart, and evict each other.
constexpr Index kMostPagesApartInPlace = 16;
constexpr Index kFloatsInPage = 1024;

}  // namespace

template <class T>
void score_dense_rows(const ModelState& model, const Rows& rows, Team& team,
                      const std::function<void(const Block&, Matrix&)>& action) {
  const Index count = model.n_components();
  const bool widens = std::is_same_v<T, double> && rows.type() != Type::float64;
  const bool are_pages_apart = std::is_same_v<T, float> && model.cols() % kFloatsInPage == 0;
  const Index most_in_place = widens            ? kMostWidenedInPlace
                              : are_pages_apart ? kMostPagesApartInPlace
                                                : count;
  // Rows in place would need the scales in the components, which are kept without them.
  const LineForm<T> form({rows, model.centring}, !model.is_scaled && count <= most_in_place);
  std::optional<FloatCopy> made;
  const FloatCopy* copy = nullptr;
  if constexpr (std::is_same_v<T, float>)
    copy = model.float_copy ? &*model.float_copy : &made.emplace(model);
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
  const int parts = team.parts(2.0 * rows.n_rows() * (model.cols() + 8) * (count + 16));
  // For one block of rows, each thread takes some components, and keeps them in its own cache.
  const int shares = rows.n_rows() <= block_rows ? parts : 1;
  const int workers = parts / shares;
  Slots<LineReader<T>> readers(workers);
  Slots<Matrix> buffers(workers);
  Sweep::dense(form.matrix, block_rows, workers).run(team, [&](const Block& block) {
    LineReader<T>& reader = readers.at(block.worker, form, block_rows, width);
    Matrix& scores = resized(buffers.at(block.worker), block.rows.count, count);
    scores.setZero();
    for (Index band = 0; band < ceil_div(model.cols(), width); ++band) {
      const Span cols = piece(band, width, model.cols());
      const auto lines = reader.read(block.rows, cols);
      const kernels::Lookahead ahead = reader.locate(block.next_rows, cols);
      team.for_each(shares, shares, [&](Index share, int) {
        const Span own = stretch(share, shares, count, kernels::kRowMultiple);
        add_dots(lines, components(own, cols), scores.middleCols(own.first, own.count), ahead);
      });
    }
    if (copy != nullptr && form.is_in_place()) scores.rowwise() -= copy->low_scores;
    action(block, scores);
  });
}

template void score_dense_rows<float>(const ModelState&, const Rows&, Team&,
                                      const std::function<void(const Block&, Matrix&)>&);
template void score_dense_rows<double>(const ModelState&, const Rows&, Team&,
                                       const std::function<void(const Block&, Matrix&)>&);

}  // namespace eigenpca
