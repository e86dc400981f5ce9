#include "solvers/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "input/reader.hpp"
#include "linalg/decompositions.hpp"
#include "passes/moments.hpp"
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
// The values after the last that is wanted are known over about this many gaps.
constexpr double kResolvedGaps = 4;
// In allowances: the forecasts up to which 16 bits and float32 are tried.
constexpr double kMostForInt16 = 0.85;
constexpr double kMostForFloat32 = 1;
// Past this the check would doubt many pairs, and to settle those costs more than 16 bits save.
constexpr double kMostInProbes = 1.1;
// In roundoffs of the largest value: what Lanczos will find its products' rounding to be.
constexpr double kLanczosRoundoffs = 0.1;
// In allowances: what Lanczos leaves for the part of that rounding which is foreseen here.
constexpr double kMostForLanczos = 0.6;
// So many weak components would show in a sample's spread, though each is hidden by its noise.
constexpr Index kLeastCountOnNoise = 20;
// A value stands out of noise if it is this many times the largest that noise would have.
constexpr double kOutOfNoise = 1.05;

// The m values of pure noise in d columns have a variance of m / d times their squared mean
// (Marchenko and Pastur, 1967), which a sample shows to within 2 / m of itself. True if that
// describes all but under half of the values that are wanted.
bool is_noise_but_for_few(const Vector& values, Index count, Index cols) {
  for (Index few = 0; 2 * few < count && 2 * few < values.size(); ++few) {
    // Centring leaves the last value at 0.
    const auto others = values.segment(few, values.size() - few - 1).array();
    const auto m = static_cast<double>(others.size());
    const double mean = others.mean();
    if (others[0] > kOutOfNoise * mean * std::pow(1 + std::sqrt(m / cols), 2)) continue;
    return (others - mean).square().mean() <= (1 + 6 / m) * m / cols * mean * mean;
  }
  return false;
}

}  // namespace

std::optional<Forecast> Forecast::of(const Job& job, bool transposed, double flops, Team& team) {
  const Rows& rows = job.rows;
  const double width = transposed ? rows.n_rows() : rows.cols();
  const Index m = std::clamp(2 * cost::expected_count(job.request), kLeastRows, kMostRows);
  const double cost = 3.0 * m * m * width + eigenpairs_cost(m, m / 2);
  const Rows* at_hand = rows.sample();
  if (rows.is_sparse() || at_hand == nullptr ||
      (transposed ? at_hand->cols() : at_hand->n_rows()) < m ||
      cost > tuning.forecast_fraction * flops) {
    return std::nullopt;
  }
  Forecast forecast(job, transposed);
  const Matrix sample = forecast.sample(m);
  if (!forecast.diagonal_.allFinite()) return std::nullopt;
  forecast.sketch(sample, team);
  return forecast;
}

// Rows of M as if they were all of it. Weights are left out, since they seldom change a spectrum's
// shape.
Matrix Forecast::sample(Index count) {
  const Rows& rows = *job_->rows.sample();
  const Standardisation& how = job_->standardisation;
  const Centring none = Centring::identity(rows.cols());
  const Oriented matrix{rows, none, transposed_, nullptr, true};
  Reader<double> reader(matrix, 1, matrix.width());
  Matrix cells = uninitialised(count, matrix.width());
  const std::vector<Index> chosen = spread_at_random(count, matrix.length());
  for (Index i = 0; i < count; ++i)
    cells.row(i) = reader.read_plain({chosen[i], 1}, {0, matrix.width()});
  if (transposed_) cells = Matrix(cells.transpose());
  // Row by row: Eigen's sums of columns go down each in turn.
  const auto sums_of = [&](const auto& all) {
    Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(all.cols());
    for (Index i = 0; i < all.rows(); ++i) sums += all.row(i);
    return sums;
  };
  if (how.center) cells.rowwise() -= (sums_of(cells) / cells.rows()).eval();
  const Eigen::ArrayXd squares = sums_of(cells.cwiseAbs2()).transpose();
  factors_.setOnes(squares.size());
  if (how.unit_variance) factors_ = (squares > 0).select(squares.rsqrt(), 0);
  if (!transposed_ && how.feature_weights.size() > 0)
    factors_.array() *= how.feature_weights.array().sqrt();
  factors_ /= std::sqrt(squares.matrix().dot(factors_.cwiseAbs2()));
  for (auto row : cells.rowwise()) row.array() *= factors_.transpose().array();
  if (transposed_) cells = Matrix(cells.transpose());
  diagonal_ = sums_of(cells.cwiseAbs2()).transpose();
  factors_ *= std::sqrt(1.0 * count);
  return cells;
}

// A sample of m rows lifts a value by about 1 / m, and the largest of a flat spectrum by twice
// sqrt(sum of the values' squares / m) more. Past the middle of its values, they are taken to fall
// as they do before it, and at least as 1 / i.
void Forecast::sketch(const Matrix& sample, Team& team) {
  const Request& request = job_->request;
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
  count_ = count;
  const Index known = std::min(count, resolved);
  const double mean = 1.0 / sample.cols();
  const double fall = std::max(values[known / 2] / values[known - 1], 2.0);
  last_ = values[known - 1] * std::pow(fall, -std::log2(1.0 * count / known));
  if (!request.count && by_share == 0) last_ = std::min(last_, 4 * (1 - request.share) * mean);
  largest_ = std::max(values[0] - 1.0 / m - 2 * std::sqrt(squares / m), mean);
  last_ = std::min(last_, largest_);
  rest_ = std::min(last_ * count * std::log(std::max(1.0 * sample.cols() / count, 1.0)), 1.0);
  is_flat_ = count >= kLeastCountOnNoise && is_noise_but_for_few(values, count, sample.cols());

  const Index few = ceil_div(known, 4);
  squares_.setZero(few, sample.cols());
  add_combinations(lines_of<double>(rows.map()),
                   Plain<double>::of(eigen.vectors(known).bottomRows(few).transpose()), squares_,
                   team);
  for (auto row : squares_.rowwise()) row = row.cwiseAbs2() / row.squaredNorm();
}

// What 16 bits will leave in the cells of all the rows.
CellVariances Forecast::cell_variances() const {
  const Rows& rows = job_->rows;
  const Rows& at_hand = *rows.sample();
  const Centring centring = guess_centring(rows, job_->standardisation.center);
  const auto packer = Packer::make({at_hand, centring, false, nullptr, true}, kInt16);
  Index tried = 0;
  for (Index trial = 0; trial < kTrialBlocks; ++trial) {
    const Span own = stretch(trial, kTrialBlocks, at_hand.n_rows());
    const Index count = std::min(own.count, Packer::block_rows(kInt16));
    packer->pack({own.first, count});
    tried += count;
  }
  // Few rows of great weight count as few.
  const double n = std::pow(rows.total_weight() / rows.weight_norm(), 2);
  const CellVariances& found = packer->cell_variances;
  return {kWorstBlock / n * found.greatest.cwiseProduct(factors_.cwiseAbs2()),
          {},
          found.faint.cwiseProduct(factors_.cwiseAbs2()) / tried};
}

// These are the main terms of RoundingError::of_pairs, for the last pair wanted.
Precision Forecast::precision_to_form() const {
  if (!(last_ > 0)) return kFloat64;
  const Rows& rows = job_->rows;
  const double length = transposed_ ? rows.cols() : rows.n_rows();
  const double rtol = job_->request.contract.rtol;
  const double block = kRoundoff<float> / std::sqrt(std::max(length / kBlockDepth, 1.0));
  const double of_sums = 8 * block * (squares_ * diagonal_).mean() / last_;

  const bool has_whole_blocks =
      rows.sample() == &rows || rows.sample()->n_rows() >= Packer::block_rows(kInt16);
  if (cost::may_round(job_->rows, transposed_) && has_whole_blocks) {
    const CellVariances variances = cell_variances();
    const Vector& g = variances.greatest;
    const double in_last = (squares_ * g).maxCoeff() / last_;
    const double in_value =
        std::hypot(5 * std::sqrt(in_last), of_sums / 2) + variances.faint.sum() / last_ / 2;
    const double in_residual =
        std::sqrt(1.5 * (g.sum() + in_last) / largest_ + in_value * in_value);
    const double mean_g = (squares_ * g).mean();
    const double near = std::min(g.sum() + in_last, 2 * rest_ * mean_g / last_);
    const double gap = kUnluckyGap * last_ / count_;
    const double second_order =
        3 * (near * kUnluckyGap / kResolvedGaps + 2 * kResolvedGaps * mean_g) / gap;
    // In the check's probes, each pair's couplings to all the others add up.
    const double in_probes = std::sqrt(3.0 / 8 * count_ * in_last);
    if (std::max(in_residual, in_value + second_order) <= kMostForInt16 * rtol &&
        in_probes <= kMostInProbes * rtol)
      return kInt16;
  }
  const double in_value = of_sums + block / std::sqrt(1.0 * diagonal_.size()) / last_;
  return in_value <= kMostForFloat32 * (transposed_ ? 1 : 2) * rtol ? kFloat32 : kFloat64;
}

// These are the main terms of lanczos::rounding_of.
bool Forecast::is_too_steep_for_float32() const {
  const double of_cells = std::min(diagonal_.maxCoeff() * largest_, transposed_ ? HUGE_VAL : last_);
  const double rounding = 2 * std::sqrt(of_cells) + kLanczosRoundoffs * largest_;
  return kRoundoff<float> * rounding > kMostForLanczos * job_->request.contract.rtol * last_;
}

}  // namespace eigenpca
