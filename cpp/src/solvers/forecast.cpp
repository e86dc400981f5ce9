#include "solvers/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "input/reader.hpp"
#include "linalg/decompositions.hpp"
#include "passes/moments.hpp"
#include "passes/packers.hpp"
#include "solvers/cost_model.hpp"

namespace eigenpca {
namespace {

// The sample has twice as many rows as components are wanted, within these.
constexpr Index kLeastRows = 64;
constexpr Index kMostRows = 256;
// So many whole blocks are rounded to 16 bits, to see what that does to their cells. Outliers
// decide it, and a sample of single rows would miss them. The worst of all blocks is worse by this
// variance.
constexpr Index kTrialBlocks = 4;
constexpr double kWorstBlock = 1.3;
// Values that fall as 1 / i lie 1 / i of their size apart, or by chance this fraction of that.
constexpr double kUnluckyGap = 0.3;
// In allowances: the forecasts up to which 16 bits and float32 are tried.
constexpr double kMostForInt16 = 0.85;
constexpr double kMostForFloat32 = 1;

// Rows of M as if they were all of it: its squares add up to 1. Weights are left out, since they
// seldom change a spectrum's shape.
struct Sample {
  Matrix rows;
  Vector factors;  // that the cells were multiplied by, one for each feature
};

Sample sample_of(const Job& job, bool transposed, Index count) {
  const Rows& rows = *job.rows.sample();
  const Centring none = Centring::identity(rows.cols());
  const Oriented matrix{rows, none, transposed, nullptr, true};
  Reader<double> reader(matrix, 1, matrix.width());
  RandomStream random;
  Matrix cells(count, matrix.width());
  for (Index i = 0; i < count; ++i) {
    const Span own = stretch(i, count, matrix.length());
    const auto row = own.first + static_cast<Index>(random.uniform() * own.count);
    cells.row(i) = reader.read_plain({row, 1}, {0, matrix.width()});
  }
  if (transposed) cells = Matrix(cells.transpose());
  const Eigen::RowVectorXd ones = Eigen::RowVectorXd::Ones(cells.rows());
  if (job.standardisation.center) cells.rowwise() -= (ones * cells / cells.rows()).eval();
  const Eigen::ArrayXd squares = (ones * Matrix(cells.cwiseAbs2())).transpose();
  Vector factors = Vector::Ones(squares.size());
  if (job.standardisation.unit_variance) factors = (squares > 0).select(squares.rsqrt(), 0);
  const Vector& feature_weights = job.standardisation.feature_weights;
  if (!transposed && feature_weights.size() > 0) factors.array() *= feature_weights.array().sqrt();
  factors /= std::sqrt(squares.matrix().dot(factors.cwiseAbs2()));
  cells *= factors.asDiagonal();
  if (transposed) cells = Matrix(cells.transpose());
  return {std::move(cells), std::move(factors)};
}

// What a sample shows of M'M.
struct Sketch {
  double largest;  // value
  double last;     // the last value that is wanted
  double gap;      // from it to the next, if that is unluckily near
  Matrix squares;  // of the entries of the last few vectors that it resolves
};

// A sample of m rows lifts a value by about 1 / m, and the largest of a flat spectrum by twice
// sqrt(sum of the values' squares / m) more. Past the middle of its values, they are taken to fall
// as they do before it, and at least as 1 / i.
Sketch sketch_of(const Matrix& sample, const Request& request, Team& team) {
  const Index m = sample.rows();
  const auto rows = Plain<double>::of(sample);
  Matrix gram = Matrix::Zero(m, m);
  add_dots(lines_of<double>(rows.map()), rows, gram, team);
  const double squares = std::max(gram.squaredNorm() - gram.diagonal().squaredNorm(), 0.0);
  const SymmetricEigen eigen(gram, team);
  const Vector& values = eigen.values();

  const Index resolved = std::max<Index>(std::min(m, sample.cols()) / 2, 1);
  const Index by_share = request.count ? 0 : request.count_among(values.head(resolved), 1);
  // A sample fits itself better than it does the other rows, and so reaches a share too soon.
  const auto overfitted = static_cast<Index>(by_share / std::pow(1 - 1.0 * by_share / m, 1.5));
  const Index count = request.count  ? *request.count
                      : by_share > 0 ? overfitted
                                     : std::max(m, cost::expected_count(request));
  const Index known = std::min(count, resolved);
  const double mean = 1.0 / sample.cols();
  const double fall = std::max(values[known / 2] / values[known - 1], 2.0);
  double last = values[known - 1] * std::pow(fall, -std::log2(1.0 * count / known));
  if (!request.count && by_share == 0) last = std::min(last, 3 * (1 - request.share) * mean);
  const double largest = std::max(values[0] - 1.0 / m - 2 * std::sqrt(squares / m), mean);

  const Index few = ceil_div(known, 4);
  Matrix vectors = Matrix::Zero(few, sample.cols());
  add_combinations(lines_of<double>(rows.map()),
                   Plain<double>::of(eigen.vectors(known).bottomRows(few).transpose()), vectors,
                   team);
  last = std::min(last, largest);
  return {largest, last, kUnluckyGap * last / count, vectors.rowwise().normalized().cwiseAbs2()};
}

// For each column, the variance that 16 bits leave in a cell, where all rows' squares add up to 1.
Vector cell_variances(const Job& job, const Sample& sample) {
  const Rows& rows = job.rows;
  const Rows& at_hand = *rows.sample();
  const Centring centring = guess_centring(rows, job.standardisation.center);
  const auto packer = Packer::make({at_hand, centring, false, nullptr, true}, kInt16);
  for (Index trial = 0; trial < kTrialBlocks; ++trial) {
    const Span own = stretch(trial, kTrialBlocks, at_hand.n_rows());
    packer->pack({own.first, std::min(own.count, Packer::block_rows(kInt16))});
  }
  // Few rows of great weight count as few.
  const double n = std::pow(rows.total_weight() / rows.weight_norm(), 2);
  return kWorstBlock * sample.rows.rows() / n *
         packer->cell_variances.greatest.cwiseProduct(sample.factors.cwiseAbs2());
}

}  // namespace

// These are the main terms of RoundingError::of_pairs, for the last pair wanted.
Precision foreseen_precision(const Job& job, bool transposed, Team& team) {
  const Rows& rows = job.rows;
  const double length = transposed ? rows.cols() : rows.n_rows();
  const double width = transposed ? rows.n_rows() : rows.cols();
  const Index m = std::clamp(2 * cost::expected_count(job.request), kLeastRows, kMostRows);
  const double cost = 3.0 * m * m * width + eigenpairs_cost(m, m / 2);
  const Rows* at_hand = rows.sample();
  if (rows.is_sparse() || at_hand == nullptr ||
      (transposed ? at_hand->cols() : at_hand->n_rows()) < m ||
      cost > tuning.forecast_fraction * kFloat32.cost * length * width * width) {
    return kFloat32;
  }
  const Sample sample = sample_of(job, transposed, m);
  if (!sample.rows.allFinite()) return kFloat32;
  const Sketch sketch = sketch_of(sample.rows, job.request, team);
  if (!(sketch.last > 0)) return kFloat64;
  const double rtol = job.request.contract.rtol;

  const bool has_whole_blocks = at_hand == &rows || at_hand->n_rows() >= Packer::block_rows(kInt16);
  if (!transposed && has_whole_blocks && kernels::active_set().integers.rounding_pays &&
      width >= tuning.least_rounded_width) {
    const Vector g = cell_variances(job, sample);
    const double in_last = (sketch.squares * g).maxCoeff() / sketch.last;
    const double in_value = 5 * std::sqrt(in_last);
    const double in_residual =
        std::sqrt(1.5 * (g.sum() + in_last) / sketch.largest + in_value * in_value);
    const double second_order = 3 * (g.sum() + in_last) / sketch.gap;
    if (std::max(in_residual, in_value + second_order) <= kMostForInt16 * rtol) return kInt16;
  }
  const Vector diagonal = sample.rows.cwiseAbs2().colwise().sum();
  const double block = kRoundoff<float> / std::sqrt(std::max(length / kBlockDepth, 1.0));
  const double in_value =
      block * (8 * (sketch.squares * diagonal).mean() + 1 / std::sqrt(width)) / sketch.last;
  return in_value <= kMostForFloat32 * (transposed ? 1 : 2) * rtol ? kFloat32 : kFloat64;
}

}  // namespace eigenpca
