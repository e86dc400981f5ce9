// Projects sparse rows from their stored entries: with B and the offset o as SparseReader gives
// them and R = diag(1 / scale) V', the scores are B R - o'R.
#include <atomic>

#include "model/mapping.hpp"
#include "model/output.hpp"
#include "rows/sparse_reader.hpp"

namespace eigenpca {
namespace {

// The two terms cancel for a row that is close to the mean. If its squared distance is under this
// share of the offset's, it is projected as a dense row.
constexpr double kTooClose = 1e-4;

class SparseProjector {
 public:
  explicit SparseProjector(const ModelState& model)
      : model_(model),
        width_(round_up(model.count(), kernels::kSparseWidthMultiple)),
        right_(model.cols() * width_),
        offset_(sparse_offset(model.frame).cwiseProduct(model.frame.factor)),
        offset_squared_(offset_.squaredNorm()),
        correction_((model.components * offset_).transpose()) {
    Eigen::Map<Matrix> right(right_.data(), model.cols(), width_);
    for (Index j = 0; j < model.cols(); ++j) {
      right.row(j).head(model.count()) =
          model.frame.factor[j] * model.components.col(j).transpose();
      right.row(j).tail(width_ - model.count()).setZero();
    }
  }

  bool project(const Rows& rows, Span own, const kernels::SparseBlock<double>& block,
               const OutputView& out, Matrix& scores) const {
    scores.resize(own.count, width_);
    kernels::active<double>().sparse_times(block, right_.data(), width_, scores.data());
    auto kept = scores.leftCols(model_.count());
    kept = (kept.rowwise() - correction_) * model_.to_scores.asDiagonal();
    bool finite = store(kept, out, own.first, 0);
    for (Index row = 0; row < own.count; ++row) {
      if (is_too_close(block, row)) finite &= project_densely(rows, own.first + row, out);
    }
    return finite;
  }

 private:
  bool is_too_close(const kernels::SparseBlock<double>& block, Index row) const {
    double distance = offset_squared_;
    for (Index e = block.starts[row] - block.starts[0]; e < block.starts[row + 1] - block.starts[0];
         ++e) {
      const Index j = block.columns[e];
      const double x = block.values[e] * model_.frame.factor[j];
      distance += x * (x - 2 * offset_[j]);
    }
    return distance < kTooClose * offset_squared_;
  }

  bool project_densely(const Rows& rows, Index row, const OutputView& out) const {
    const Span cols{0, model_.cols()};
    Vector x(cols.count);
    Vector remainders(cols.count);
    read_row(rows.input(), row, cols, x.data());
    read_row(rows.input(), row, cols, remainders.data(), Part::remainder);
    x = ((x - model_.mean) + remainders).cwiseProduct(model_.frame.factor);
    const Vector scores = (model_.components * x).cwiseProduct(model_.to_scores);
    return store(scores.transpose(), out, row, 0);
  }

  const ModelState& model_;
  Index width_;
  Aligned<double> right_;
  Vector offset_;  // in the fitted units
  double offset_squared_;
  Eigen::RowVectorXd correction_;
};

}  // namespace

bool project_sparse(const ModelState& model, const Rows& rows, const OutputView& out, Team& team) {
  const SparseProjector projector(model);
  const int parts = team.parts(20 * rows.cells() * (model.count() + 16));
  std::atomic<bool> finite = true;
  team.begin_pass(rows.count(), rows.count());
  team.for_each(parts, parts, [&](Index part, int) {
    SparseReader<double> reader(rows, model.frame);
    Matrix scores;
    reader.for_each_block(sparse_share(rows, part, parts), team, [&](Span own, const auto& block) {
      if (finite && !projector.project(rows, own, block, out, scores)) finite = false;
    });
  });
  return finite;
}

}  // namespace eigenpca
