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
#include "model/packed_components.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// A packed block, the next one being prefetched, and R share the second-level cache.
constexpr Index kBlockBytes = Index{160} * 1024;
// Enough stretches of rows for a thread that is held up to leave some of its work to the others.
constexpr Index kStretchesPerWorker = 8;

// One for each thread.
template <class T>
struct Workspace {
  Workspace(const Oriented& matrix, Index block_rows)
      : reader(matrix, block_rows, tuning.band_cols),
        turned_reader({matrix.rows, matrix.centring, true}, tuning.band_cols, block_rows) {}

  Reader<T> reader, turned_reader;
  Balance<T> balance;
  Matrix scratch;
};

template <class T>
class AffineMap {
 public:
  AffineMap(const ModelState& model, Direction direction, const Rows& rows, const OutputView& out)
      : recovers_(direction == Direction::recover),
        right_(components_for(model, recovers_, own_components_)),
        depth_(right_.cells.rows()),
        is_direct_(depth_ <= tuning.band_cols && has_rows_of<T>(out)),
        is_balanced_(is_direct_ && right_.balance && !rows.is_sparse()),
        longest_balanced_(longest_balanced(model)),
        centring_(recovers_ ? &scores_centring_ : &model.centring) {
    if (!recovers_) return;
    scores_centring_ = Centring::identity(depth_);
    scores_centring_.factor = model.from_scores;
    bias_ = model.mean.cast<T>();
    largest_input_ = std::numeric_limits<T>::max() / 4 / depth_ / model.scale.maxCoeff();
  }

  // False if a result is not finite. Rows of up to one band are multiplied straight into the
  // output; longer ones a band at a time, and added up in float64.
  bool apply(Span rows, const kernels::Lookahead& ahead, const OutputView& out,
             Workspace<T>& own) const {
    if (is_balanced_) return apply_balanced(rows, ahead, out, own);
    return (is_direct_ && !right_.balance &&
            apply_directly(own.reader, rows, ahead, out, own.scratch)) ||
           apply_in_bands(own.reader, rows, out, own.scratch);
  }

  const Centring& centring() const { return *centring_; }

  // Column-major input is read in runs as long as a block is high.
  Index rows_in_block(const Rows& rows) const {
    const Index widest = std::max(depth_, right_.cells.cols()) * static_cast<Index>(sizeof(T));
    const Index count =
        std::clamp<Index>(kBlockBytes / widest / 16 * 16, rows.by_column() ? 128 : 32, 512);
    return is_balanced_ ? round_up(count, kernels::panel_width<T>()) : count;
  }

 private:
  using Row = Eigen::Matrix<T, 1, Eigen::Dynamic>;

  kernels::Product<T> job_for(kernels::Panels<T> block, Span rows, const kernels::Lookahead& ahead,
                              const OutputView& out) const {
    return {block,
            right_.cells.at(),
            rows.count,
            out.cols,
            depth_,
            is_balanced_,
            false,
            nullptr,
            reinterpret_cast<T*>(address(out, rows.first, 0)),
            recovers_ ? bias_.data() : nullptr,
            out.row_stride / static_cast<Index>(sizeof(T)),
            ahead,
            1};
  }

  // Balanced operands cannot overflow. Rows that are long, tiny or not finite are redone apart, so
  // that the others' results do not depend on how the rows were cut into blocks.
  bool apply_balanced(Span rows, const kernels::Lookahead& ahead, const OutputView& out,
                      Workspace<T>& own) const {
    const auto block = own.turned_reader.read({0, depth_}, rows);
    own.balance.take_each(block, depth_, rows.count);
    run(job_for(block, rows, ahead, out), own.balance, 0, right_.balance.value(), 0);
    const Vector& lengths = own.balance.steps();
    for (Index first = 0, end = 0; first < rows.count; first = ++end) {
      while (end < rows.count && lengths[end] > longest_balanced_) ++end;
      if (end > first &&
          !apply_in_bands(own.reader, {rows.first + first, end - first}, out, own.scratch))
        return false;
    }
    return true;
  }

  // Of the input and the output, the narrower is the one checked.
  bool apply_directly(Reader<T>& reader, Span rows, const kernels::Lookahead& ahead,
                      const OutputView& out, Matrix& scratch) const {
    const Span cols{0, depth_};
    const auto block = reader.read(rows, cols);
    if (recovers_) {
      resized(scratch, 3, cols.count);
      kernels::active<T>().tally({block, rows.count, cols.count, nullptr, &scratch(0, 0),
                                  &scratch(1, 0), &scratch(2, 0), false});
      if (!std::isfinite(scratch.row(0).sum()) || scratch.row(2).maxCoeff() > largest_input_) {
        return false;
      }
    }
    const kernels::Product<T> job = job_for(block, rows, ahead, out);
    kernels::active<T>().product(job);
    T* const first = job.out;
    const Index stride = job.stride;
    if (recovers_) return true;
    if (stride == out.cols) return std::isfinite(Eigen::Map<Row>(first, rows.count * stride).sum());
    return std::isfinite(Eigen::Map<RowMatrix<T>, 0, Eigen::OuterStride<>>(
                             first, rows.count, out.cols, Eigen::OuterStride<>(stride))
                             .sum());
  }

  bool apply_in_bands(Reader<T>& reader, Span rows, const OutputView& out, Matrix& totals) const {
    resized(totals, rows.count, out.cols).setZero();
    for (Index index = 0; index < ceil_div(depth_, tuning.band_cols); ++index) {
      const Span cols = piece(index, tuning.band_cols, depth_);
      run(product(reader.read(rows, cols), right_.cells.at(cols.first), cols.count, totals));
    }
    if (right_.balance) totals *= right_.balance->steps().asDiagonal();
    if (recovers_) totals.rowwise() += bias_.template cast<double>();
    return store(totals, out, rows.first, 0);
  }

  bool recovers_;
  PackedComponents<T> own_components_;
  const PackedComponents<T>& right_;
  Index depth_;
  bool is_direct_, is_balanced_;
  double longest_balanced_;
  Centring scores_centring_;
  const Centring* centring_;
  Row bias_;
  double largest_input_ = 0;  // whose recovery cannot overflow
};

}  // namespace

template <class T>
bool map_blocks(const ModelState& model, Direction direction, const Rows& rows,
                const OutputView& out, Team& team) {
  const AffineMap<T> map(model, direction, rows, out);
  const int workers = team.parts(mapping_flops(model, rows.n_rows()));
  const Oriented matrix{rows, map.centring()};
  const Index block_rows = map.rows_in_block(rows);
  Sweep sweep = Sweep::dense(matrix, block_rows, workers);
  sweep.multiple = kernels::kRowMultiple;
  if (workers > 1)
    sweep.stretches =
        std::clamp<Index>(rows.n_rows() / 512, workers, kStretchesPerWorker * workers);
  Slots<Workspace<T>> workspaces(workers);
  std::atomic<bool> finite = true;
  sweep.run(team, [&](const Block& block) {
    Workspace<T>& own = workspaces.at(block.worker, matrix, block_rows);
    const kernels::Lookahead ahead = matrix.locate(block.next_rows, {0, matrix.width()});
    if (finite && !map.apply(block.rows, ahead, out, own)) finite = false;
  });
  return finite;
}

template bool map_blocks<float>(const ModelState&, Direction, const Rows&, const OutputView&,
                                Team&);
template bool map_blocks<double>(const ModelState&, Direction, const Rows&, const OutputView&,
                                 Team&);

}  // namespace eigenpca
