#include "model/sparse_scores.hpp"

#include <atomic>
#include <type_traits>

#include "model/mapping.hpp"
#include "model/output.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// The two terms cancel for a row that is close to the mean. If its squared distance is under this
// fraction of the offset's, it is taken as a dense row. A float32 sum may be 68 roundoffs off,
// which leaves 1e-5 of the row's norm no space for more cancellation than that.
template <class T>
constexpr double kTooClose = std::is_same_v<T, float> ? 0.5 : 1e-3;

// The products are taken in T.
template <class T>
class Scorer {
 public:
  explicit Scorer(const ModelState& model)
      : model_(model),
        width_(round_up(model.n_components(), kernels::kSparseWidthMultiple)),
        right_(model.cols() * width_),
        offset_(sparse_offset(model.centring).cwiseProduct(model.centring.factor)),
        offset_squared_(offset_.squaredNorm()),
        correction_((model.components * offset_).transpose()) {
    Eigen::Map<RowMatrix<T>> right(right_.data(), model.cols(), width_);
    for (Index j = 0; j < model.cols(); ++j) {
      right.row(j).head(model.n_components()) =
          (model.centring.factor[j] * model.components.col(j).transpose()).template cast<T>();
      right.row(j).tail(width_ - model.n_components()).setZero();
    }
  }

  Scored score(const Rows& rows, Span own, const kernels::SparseBlock<T>& block) const {
    RowMatrix<T> padded(own.count, width_);
    kernels::active<T>().sparse_times(block, right_.data(), width_, padded.data());
    Scored scored{
        own, padded.leftCols(model_.n_components()).template cast<double>().rowwise() - correction_,
        Vector(own.count)};
    for (Index row = 0; row < own.count; ++row) {
      scored.squared_lengths[row] = squared_length(block, row);
      if (scored.squared_lengths[row] < kTooClose<T> * offset_squared_) {
        const Vector a = standardised_row(model_, rows, own.first + row);
        scored.scores.row(row) = model_.components * a;
        scored.squared_lengths[row] = a.squaredNorm();
      }
    }
    return scored;
  }

 private:
  double squared_length(const kernels::SparseBlock<T>& block, Index row) const {
    double sum = 0;
    const Index end = block.starts[row + 1] - block.starts[0];
    for (Index e = block.starts[row] - block.starts[0]; e < end; ++e) {
      const Index j = block.columns[e];
      const double x = block.values[e] * model_.centring.factor[j];
      sum += x * (x - 2 * offset_[j]);
    }
    return offset_squared_ + sum;
  }

  const ModelState& model_;
  Index width_;
  Aligned<T> right_;
  Vector offset_;  // in the fitted units
  double offset_squared_;
  Eigen::RowVectorXd correction_;
};

}  // namespace

Vector standardised_row(const ModelState& model, const Rows& rows, Index row) {
  const Span cols{0, model.cols()};
  Vector nearest(cols.count);
  Vector remainders(cols.count);
  rows.read_row(row, cols, nearest.data());
  rows.read_row(row, cols, remainders.data(), Part::remainder);
  return ((nearest - model.mean) + remainders).cwiseProduct(model.centring.factor);
}

template <class T>
void score_sparse_rows(const ModelState& model, const Rows& rows, Team& team,
                       const std::function<void(Index, Scored&)>& action) {
  const Scorer<T> scorer(model);
  const int parts = team.parts(20 * rows.cells() * (model.n_components() + 16));
  Slots<SparseReader<T>> readers(parts);
  Sweep::sparse(rows, model.centring, parts).run(team, [&](const Block& block) {
    const auto entries = readers.at(block.worker, rows, model.centring).read(block.rows);
    Scored scored = scorer.score(rows, block.rows, entries);
    action(block.stretch, scored);
  });
}

template void score_sparse_rows<double>(const ModelState&, const Rows&, Team&,
                                        const std::function<void(Index, Scored&)>&);

template <class T>
bool project_sparse(const ModelState& model, const Rows& rows, const OutputView& out, Team& team) {
  std::atomic<bool> finite = true;
  score_sparse_rows<T>(model, rows, team, [&](Index, Scored& block) {
    block.scores *= model.to_scores.asDiagonal();
    if (!store(block.scores, out, block.rows.first, 0)) finite = false;
  });
  return finite;
}

template bool project_sparse<float>(const ModelState&, const Rows&, const OutputView&, Team&);
template bool project_sparse<double>(const ModelState&, const Rows&, const OutputView&, Team&);

}  // namespace eigenpca
