#include "rows/moments.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "rows/reader.hpp"

namespace eigenpca {
namespace {

// The guess comes from this many runs of rows, spread evenly over the input.
constexpr Index kSampleRuns = 4;
constexpr Index kSampleRunRows = 16;
// With columns whose peaks are within this of 1, no product of two cells leaves float64.
constexpr double kSafePeak = 0x1p300;
// The most that a dense column's squares may exceed their centred sum.
constexpr double kMostCancellation = 64;
constexpr double kTinyWeight = 1e-30;
constexpr int kMostAttempts = 6;

void shift_to_row(Frame& frame, const Rows& rows, Index row, Span cols) {
  read_row(rows.input(), row, cols, &frame.shift.high[cols.first]);
  if (!is_exact_in_double(rows.type())) {
    read_row(rows.input(), row, cols, &frame.shift.middle[cols.first], Part::remainder);
  }
}

void shift_to_sample_mean(Frame& frame, const Rows& rows) {
  constexpr Index chunk = 16 * kernels::kPanelMultiple;
  Reader<double> reader({rows, frame}, kSampleRunRows, chunk);
  Tallier tallier(rows.cols());
  double weight = 0;
  for (Index index = 0; index < ceil_div(rows.cols(), chunk); ++index) {
    const Span cols = piece(index, chunk, rows.cols());
    for (Index run = 0; run < kSampleRuns; ++run) {
      Span sample = share(run, kSampleRuns, rows.count());
      sample.count = std::min(sample.count, kSampleRunRows);
      if (sample.count == 0) continue;
      const auto block = reader.read(sample, cols);
      const double* roots = reader.root_weights();
      tallier.add(block, sample.count, cols, roots);
      if (index > 0) continue;
      weight += roots != nullptr ? Eigen::Map<const Vector>(roots, sample.count).squaredNorm()
                                 : static_cast<double>(sample.count);
    }
  }
  const Vector steps = tallier.totals().sums / weight;
  for (Index j = 0; j < rows.cols(); ++j) {
    if (std::isfinite(steps[j])) frame.shift.move(j, steps[j]);
  }
}

}  // namespace

Frame Moments::frame() const {
  Frame frame{mean, Vector::Ones(norms.size()), {}};
  const double reach = std::sqrt(kFarShift) / std::sqrt(weight);
  for (Index j = 0; j < norms.size(); ++j) {
    if (std::abs(mean.high[j]) > reach * norms[j]) frame.far_columns.push_back(j);
  }
  return frame;
}

double lift_for(const Rows& rows) {
  return std::ldexp(1.0, std::max(0, -std::ilogb(std::sqrt(rows.least_weight()))));
}

Frame guess_frame(const Rows& rows, bool center) {
  Frame frame = Frame::identity(rows.cols());
  if (center && !rows.is_sparse()) {
    shift_to_row(frame, rows, rows.heaviest(), {0, rows.cols()});
    shift_to_sample_mean(frame, rows);
  }
  // Tiny weights must not turn a column that varies into zeros.
  if (rows.least_weight() < kTinyWeight) frame.factor.setConstant(lift_for(rows));
  return frame;
}

std::optional<Frame> better_frame(const Rows& rows, const Frame& frame, const ColumnTotals& totals,
                                  bool center, int attempt) {
  if (!totals.squares.allFinite()) rows.refuse_non_finite();
  std::optional<Frame> better;
  const auto change = [&]() -> Frame& { return better ? *better : better.emplace(frame); };
  for (Index j = 0; j < rows.cols(); ++j) {
    const double peak = totals.peaks[j];
    const double mean = totals.sums[j] / rows.total_weight();
    if (!std::isfinite(peak)) {
      if (attempt > 0 || frame.factor[j] <= 1) refuse_range();
      change().factor[j] = 1;  // the lift for tiny weights was too much for this column
      continue;
    }
    if (peak > kSafePeak || (peak > 0 && peak < 1 / kSafePeak)) {
      change().factor[j] = std::ldexp(frame.factor[j], std::min(-std::ilogb(peak), 1000));
      continue;
    }
    if (!std::isfinite(totals.squares[j]) || !std::isfinite(mean)) refuse_range();
    if (!center) continue;
    const double centred = totals.squares[j] - totals.sums[j] * mean;
    const auto& far = frame.far_columns;
    if (rows.is_sparse() && !std::binary_search(far.begin(), far.end(), j)) {
      if (totals.squares[j] <= (1 + kFarShift) * centred) continue;
      // To one of its own values first, in case the column is constant.
      shift_to_row(change(), rows, rows.heaviest(), {j, 1});
      change().far_columns.push_back(j);
    } else if (totals.squares[j] > kMostCancellation * centred) {
      change().shift.move(j, mean / frame.factor[j]);
    }
  }
  if (!better) return better;
  if (attempt >= kMostAttempts) refuse_range();
  std::sort(better->far_columns.begin(), better->far_columns.end());
  return better;
}

Moments moments_from(const Rows& rows, const Frame& frame, const ColumnTotals& totals,
                     bool center) {
  Moments moments{frame.shift, totals.squares, rows.total_weight()};
  for (Index j = 0; center && j < rows.cols(); ++j) {
    const double mean = totals.sums[j] / moments.weight;
    moments.norms[j] -= totals.sums[j] * mean;
    moments.mean.move(j, mean / frame.factor[j]);
  }
  for (Index j = 0; j < rows.cols(); ++j) {
    if (moments.norms[j] == 0) continue;
    moments.norms[j] = std::sqrt(moments.norms[j]) / frame.factor[j];
    if (moments.norms[j] == 0 || !std::isfinite(moments.norms[j])) refuse_range();
  }
  return moments;
}

ColumnTotals trusted_totals(const Rows& rows, Frame& frame, bool center, Team& team) {
  for (int attempt = 0;; ++attempt) {
    ColumnTotals totals = column_totals(rows, frame, team);
    std::optional<Frame> better = better_frame(rows, frame, totals, center, attempt);
    if (!better) return totals;
    frame = std::move(*better);
  }
}

void refuse_range() {
  throw std::invalid_argument(
      "the variances of X are beyond float64's range (1e-308 to 1e308); change its units, or pass "
      "scale=True, which copes until a column's weighted length leaves that range too");
}

}  // namespace eigenpca
