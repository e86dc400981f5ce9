// Both directions are one affine map, out = A R + bias, where A is the input centred and scaled:
//   project:  A = (X - mean) / scale,   R = V' diag(whitening),   no bias
//   recover:  A = Z diag(deviation),    R = V diag(scale),        bias = mean
#include <algorithm>
#include <atomic>
#include <limits>

#include "base/tuning.hpp"
#include "input/reader.hpp"
#include "model/mapping.hpp"
#include "model/output.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// A packed block, the next one being prefetched, and R share the second-level cache.
constexpr Index kBlockBytes = Index{160} * 1024;
// Enough stretches of rows for a thread that is held up to leave some of its work to the others.
constexpr Index kStretchesPerWorker = 8;

template <class T>
class AffineMap {
 public:
  AffineMap(const ModelState& model, Direction direction)
      : recovers_(direction == Direction::recover) {
    const Index count = model.n_components();
    if (recovers_) {
      scores_centring_ = Centring::identity(count);
      scores_centring_.factor = model.from_scores;
      bias_ = model.mean.cast<T>();
      right_ = Packed<T>(count, model.cols());
      largest_input_ = std::numeric_limits<T>::max() / 4 / count / model.scale.maxCoeff();
    } else {
      right_ = Packed<T>(model.cols(), count);
    }
    // With features that are the columns of R, the factors are applied while packing.
    const Vector& factors = recovers_ ? model.scale : model.to_scores;
    const Row factor = factors.cast<T>();
    const Row zero = Row::Zero(factors.size());
    const Index stride = model.cols();
    kernels::active<T>().pack({model.components.data(), false, right_.rows(), right_.cols(),
                               recovers_ ? stride : 1, recovers_ ? 1 : stride, true, zero.data(),
                               zero.data(), factor.data(), nullptr, right_.at(),
                               kernels::panel_width<T>()});
    centring_ = recovers_ ? &scores_centring_ : &model.centring;
  }

  // False if a result is not finite. Rows of up to one band are multiplied straight into the
  // output; longer ones a band at a time, and added up in float64.
  bool apply(Reader<T>& reader, const Block& block, const kernels::Lookahead& ahead,
             const OutputView& out, Matrix& scratch) const {
    const bool direct = right_.rows() <= tuning.band_cols && has_rows_of<T>(out);
    return (direct && apply_directly(reader, block.rows, ahead, out, scratch)) ||
           apply_in_bands(reader, block.rows, out, scratch);
  }

  const Centring& centring() const { return *centring_; }

  // Column-major input is read in runs as long as a block is high.
  Index rows_in_block(const Rows& rows) const {
    const Index widest = std::max(right_.rows(), right_.cols()) * static_cast<Index>(sizeof(T));
    return std::clamp<Index>(kBlockBytes / widest / 16 * 16, rows.by_column() ? 128 : 32, 512);
  }

 private:
  using Row = Eigen::Matrix<T, 1, Eigen::Dynamic>;

  // Of the input and the output, the narrower is the one checked.
  bool apply_directly(Reader<T>& reader, Span rows, const kernels::Lookahead& ahead,
                      const OutputView& out, Matrix& scratch) const {
    const Span cols{0, right_.rows()};
    const auto block = reader.read(rows, cols);
    if (recovers_) {
      resized(scratch, 3, cols.count);
      kernels::active<T>().tally({block, rows.count, cols.count, nullptr, &scratch(0, 0),
                                  &scratch(1, 0), &scratch(2, 0), false});
      if (!std::isfinite(scratch.row(0).sum()) || scratch.row(2).maxCoeff() > largest_input_) {
        return false;
      }
    }
    T* const first = reinterpret_cast<T*>(address(out, rows.first, 0));
    const Index stride = out.row_stride / static_cast<Index>(sizeof(T));
    run(kernels::Product<T>{block,
                            right_.at(),
                            rows.count,
                            out.cols,
                            cols.count,
                            false,
                            false,
                            nullptr,
                            first,
                            recovers_ ? bias_.data() : nullptr,
                            stride,
                            {},
                            1},
        ahead);
    if (recovers_) return true;
    if (stride == out.cols) return std::isfinite(Eigen::Map<Row>(first, rows.count * stride).sum());
    return std::isfinite(Eigen::Map<RowMatrix<T>, 0, Eigen::OuterStride<>>(
                             first, rows.count, out.cols, Eigen::OuterStride<>(stride))
                             .sum());
  }

  bool apply_in_bands(Reader<T>& reader, Span rows, const OutputView& out, Matrix& totals) const {
    resized(totals, rows.count, out.cols).setZero();
    for (Index index = 0; index < ceil_div(right_.rows(), tuning.band_cols); ++index) {
      const Span cols = piece(index, tuning.band_cols, right_.rows());
      run(product(reader.read(rows, cols), right_.at(cols.first), cols.count, totals));
    }
    if (recovers_) totals.rowwise() += bias_.template cast<double>();
    return store(totals, out, rows.first, 0);
  }

  bool recovers_;
  Centring scores_centring_;
  const Centring* centring_;
  Packed<T> right_;
  Row bias_;
  double largest_input_ = 0;  // whose recovery cannot overflow
};

}  // namespace

template <class T>
bool map_blocks(const ModelState& model, Direction direction, const Rows& rows,
                const OutputView& out, Team& team) {
  const AffineMap<T> map(model, direction);
  const int workers = team.parts(mapping_flops(model, rows.n_rows()));
  const Oriented matrix{rows, map.centring()};
  const Index block_rows = map.rows_in_block(rows);
  Sweep sweep = Sweep::dense(matrix, block_rows, workers);
  sweep.multiple = kernels::kRowMultiple;
  if (workers > 1)
    sweep.stretches =
        std::clamp<Index>(rows.n_rows() / 512, workers, kStretchesPerWorker * workers);
  Slots<Reader<T>> readers(workers);
  Slots<Matrix> scratches(workers);
  std::atomic<bool> finite = true;
  sweep.run(team, [&](const Block& block) {
    Reader<T>& reader = readers.at(block.worker, matrix, block_rows, tuning.band_cols);
    const kernels::Lookahead ahead = matrix.locate(block.next_rows, {0, matrix.width()});
    if (finite && !map.apply(reader, block, ahead, out, scratches.at(block.worker))) finite = false;
  });
  return finite;
}

template bool map_blocks<float>(const ModelState&, Direction, const Rows&, const OutputView&,
                                Team&);
template bool map_blocks<double>(const ModelState&, Direction, const Rows&, const OutputView&,
                                 Team&);

}  // namespace eigenpca
