// Both directions are one affine map, out = A R + bias, where A is the input in some frame:
//   project:  A = (X - mean) / scale,   R = V' diag(whitening),   no bias
//   recover:  A = Z diag(deviation),    R = V diag(scale),        bias = mean
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>

#include "model/mapping.hpp"
#include "model/output.hpp"
#include "rows/reader.hpp"

namespace eigenpca {
namespace {

// Rows up to this long are multiplied in one go, straight into the output. Longer ones are taken in
// chunks and added up in float64.
constexpr Index kLongestChunk = 48 * kernels::kPanelMultiple;
// A packed block, the next one being prefetched, and R share the second-level cache.
constexpr Index kBlockBytes = Index{160} * 1024;
// Enough stretches of rows for a thread that is held up to leave some of its share to the others.
constexpr Index kStretchesPerWorker = 8;

template <class T>
class AffineMap {
 public:
  AffineMap(const ModelState& model, Direction direction)
      : recovers_(direction == Direction::recover) {
    const Index count = model.count();
    if (recovers_) {
      scores_frame_ = Frame::identity(count);
      scores_frame_.factor = model.from_scores;
      bias_ = model.mean.cast<T>();
      right_ = Packed<T>(count, model.cols());
      largest_input_ = std::numeric_limits<T>::max() / 4 / count / model.scale.maxCoeff();
    } else {
      right_ = Packed<T>(model.cols(), count);
    }
    // As a frame whose features are the columns of R, the factors are applied while packing.
    const Vector& factors = recovers_ ? model.scale : model.to_scores;
    const Row factor = factors.cast<T>();
    const Row zero = Row::Zero(factors.size());
    const Index stride = model.cols();
    kernels::active<T>().pack({model.components.data(), false, right_.rows(), right_.cols(),
                               recovers_ ? stride : 1, recovers_ ? 1 : stride, true, zero.data(),
                               zero.data(), factor.data(), nullptr, right_.at()});
    frame_ = recovers_ ? &scores_frame_ : &model.frame;
  }

  bool apply(const Rows& rows, Span stretch, const OutputView& out, Team& team) const {
    const Index block_rows = rows_in_block(rows);
    const bool direct = rows.cols() <= kLongestChunk && has_rows_of<T>(out);
    Reader<T> reader({rows, *frame_}, block_rows, kLongestChunk);
    Matrix scratch;
    const auto block_at = [&](Index first) {
      return Span{first, std::min(block_rows, stretch.end() - first)};
    };
    for (Span own = block_at(stretch.first); own.count > 0; own = block_at(own.end())) {
      const bool finite =
          (direct && apply_directly(reader, own, block_at(own.end()), out, scratch)) ||
          apply_in_chunks(reader, own, out, scratch);
      if (!finite) return false;
      team.advance(own.count);
    }
    return true;
  }

 private:
  using Row = Eigen::Matrix<T, 1, Eigen::Dynamic>;

  // Column-major input is read in runs as long as a block is high.
  Index rows_in_block(const Rows& rows) const {
    const DenseView* view = rows.input().dense();
    const bool by_column =
        view != nullptr && std::abs(view->row_stride) < std::abs(view->col_stride);
    const Index widest = std::max(right_.rows(), right_.cols()) * static_cast<Index>(sizeof(T));
    return std::clamp<Index>(kBlockBytes / widest / 16 * 16, by_column ? 128 : 32, 512);
  }

  // Of the input and the output, the narrower is the one checked.
  bool apply_directly(Reader<T>& reader, Span rows, Span next, const OutputView& out,
                      Matrix& scratch) const {
    const Span cols{0, right_.rows()};
    const auto block = reader.read(rows, cols);
    if (recovers_) {
      resized(scratch, 3, cols.count);
      kernels::active<T>().tally(
          {block, rows.count, cols.count, nullptr, &scratch(0, 0), &scratch(1, 0), &scratch(2, 0)});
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
                            {}},
        reader.locate(next, cols));
    if (recovers_) return true;
    if (stride == out.cols) return std::isfinite(Eigen::Map<Row>(first, rows.count * stride).sum());
    return std::isfinite(Eigen::Map<RowMatrix<T>, 0, Eigen::OuterStride<>>(
                             first, rows.count, out.cols, Eigen::OuterStride<>(stride))
                             .sum());
  }

  bool apply_in_chunks(Reader<T>& reader, Span rows, const OutputView& out, Matrix& totals) const {
    resized(totals, rows.count, out.cols).setZero();
    for (Index index = 0; index < ceil_div(right_.rows(), kLongestChunk); ++index) {
      const Span cols = piece(index, kLongestChunk, right_.rows());
      run(product(reader.read(rows, cols), right_.at(cols.first), cols.count, totals));
    }
    if (recovers_) totals.rowwise() += bias_.template cast<double>();
    return store(totals, out, rows.first, 0);
  }

  bool recovers_;
  Frame scores_frame_;
  const Frame* frame_;
  Packed<T> right_;
  Row bias_;
  double largest_input_ = 0;  // whose recovery cannot overflow
};

}  // namespace

template <class T>
bool map_blocks(const ModelState& model, Direction direction, const Rows& rows,
                const OutputView& out, Team& team) {
  const AffineMap<T> map(model, direction);
  const int workers = team.parts(2.0 * rows.count() * (model.cols() + 8) * (model.count() + 16));
  const Index stretches =
      workers == 1 ? 1
                   : std::clamp<Index>(rows.count() / 512, workers, kStretchesPerWorker * workers);
  std::atomic<bool> finite = true;
  team.begin_pass(rows.count(), rows.count());
  team.for_each(stretches, workers, [&](Index index, int) {
    const Span stretch = share(index, stretches, rows.count(), kernels::kRowMultiple);
    if (finite && !map.apply(rows, stretch, out, team)) finite = false;
  });
  return finite;
}

template bool map_blocks<float>(const ModelState&, Direction, const Rows&, const OutputView&,
                                Team&);
template bool map_blocks<double>(const ModelState&, Direction, const Rows&, const OutputView&,
                                 Team&);

}  // namespace eigenpca
