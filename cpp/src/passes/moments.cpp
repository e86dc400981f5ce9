#include "passes/moments.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "input/checks.hpp"
#include "input/reader.hpp"
#include "input/sparse_reader.hpp"
#include "passes/chunk_pass.hpp"

namespace eigenpca {
namespace {

// The guess comes from this many runs of rows, spread evenly over the input.
constexpr Index kSampleRuns = 4;
constexpr Index kSampleRunRows = 16;
// Up to this many cells it is one run of as many rows: a bad guess then costs little.
constexpr double kMostCellsForOneRun = 4096;
// About the mean of any m of n rows, the squares are at most n / m times their centred sum. So a
// sample of one row in this many never costs a second pass.
constexpr auto kRowsPerSampled = static_cast<Index>(kMostCancellation) / 2;
// A far column is stored in over 3/4 of all rows, and so very likely in this share of the sample.
constexpr double kLikelyFarShare = 0.6;
// The most that an unshifted sparse column's squares may exceed their centred sum. It is stored in
// 7/8 of the rows by then, which no sample misses.
constexpr double kMostUnshifted = 2 * (1 + kFarShift);
// With fewer rows than this, a second pass costs less than it would take to forestall it.
constexpr Index kLeastRowsToSample = 4 * kSampleRuns * kSampleRunRows;
// With columns whose peaks are within this of 1, no product of two cells leaves float64.
constexpr double kSafePeak = 0x1p300;
constexpr double kTinyWeight = 1e-30;
constexpr int kMostAttempts = 6;

void shift_to_row(Centring& centring, const Rows& rows, Index row, Span cols) {
  rows.read_row(row, cols, &centring.shift.high[cols.first]);
  if (!is_exact_in_double(rows.type())) {
    rows.read_row(row, cols, &centring.shift.middle[cols.first], Part::remainder);
  }
}

void shift_to_sample_mean(Centring& centring, const Rows& rows, Index runs, Index run_rows) {
  constexpr Index chunk = 16 * kernels::kPanelMultiple;
  Reader<double> reader({rows, centring}, run_rows, chunk);
  Tallier tallier(rows.cols());
  double weight = 0;
  for (Index index = 0; index < ceil_div(rows.cols(), chunk); ++index) {
    const Span cols = piece(index, chunk, rows.cols());
    for (Index run = 0; run < runs; ++run) {
      Span sample = stretch(run, runs, rows.n_rows());
      sample.count = std::min(sample.count, run_rows);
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
    if (std::isfinite(steps[j])) centring.shift.move(j, steps[j]);
  }
}

// To take a column for far when it is not costs only time, and little if it is mostly stored.
void shift_likely_far_columns(Centring& centring, const Rows& rows) {
  constexpr Index count = kSampleRuns * kSampleRunRows;
  const std::vector<std::uint8_t> stored = stored_in_sample(rows, count);
  for (Index j = 0; j < rows.cols(); ++j) {
    if (stored[j] < kLikelyFarShare * count) continue;
    shift_to_row(centring, rows, rows.heaviest(), {j, 1});
    centring.far_columns.push_back(j);
  }
}

}  // namespace

std::vector<Index> spread_at_random(Index count, Index length) {
  std::vector<Index> indices(count);
  RandomStream random;
  for (Index i = 0; i < count; ++i) {
    const Span own = stretch(i, count, length);
    indices[i] = own.first + static_cast<Index>(random.uniform() * own.count);
  }
  return indices;
}

std::vector<std::uint8_t> stored_in_sample(const Rows& rows, Index count) {
  const Centring none;
  SparseReader<double> reader(rows, none);
  std::vector<std::uint8_t> stored(rows.cols());
  for (const Index i : spread_at_random(count, rows.n_rows())) {
    const auto& row = reader.read_stored({i, 1});
    std::for_each_n(row.columns, row.starts[1] - row.starts[0], [&](Index j) { ++stored[j]; });
  }
  return stored;
}

Centring Moments::centring() const {
  Centring centring{mean, Vector::Ones(norms.size()), {}};
  const double reach = std::sqrt(kFarShift) / std::sqrt(weight);
  for (Index j = 0; j < norms.size(); ++j) {
    if (std::abs(mean.high[j]) > reach * norms[j]) centring.far_columns.push_back(j);
  }
  return centring;
}

double lift_for(const Rows& rows) {
  return std::ldexp(1.0, std::max(0, -std::ilogb(std::sqrt(rows.least_weight()))));
}

Centring guess_centring(const Rows& rows, bool center, Guess quality) {
  Centring centring = Centring::identity(rows.cols());
  if (center && rows.chunked() != nullptr) {
    centring.shift = in_chunks::guessed_shift(rows);
  } else if (center && !rows.is_sparse()) {
    shift_to_row(centring, rows, rows.heaviest(), {0, rows.cols()});
    const Index ample = kSampleRuns * kSampleRunRows;
    const Index enough = ceil_div(rows.n_rows(), kRowsPerSampled);
    const Index runs = rows.cells() > kMostCellsForOneRun ? kSampleRuns : 1;
    if (quality == Guess::rough && enough < ample && !rows.is_weighted()) {
      shift_to_sample_mean(centring, rows, 1, enough);
    } else {
      shift_to_sample_mean(centring, rows, runs, ample / runs);
    }
  } else if (center && rows.n_rows() >= kLeastRowsToSample) {
    shift_likely_far_columns(centring, rows);
  }
  // Tiny weights must not turn a column that varies into zeros.
  if (rows.least_weight() < kTinyWeight) centring.factor.setConstant(lift_for(rows));
  return centring;
}

std::optional<Centring> better_centring(const Rows& rows, const Centring& centring,
                                        const ColumnTotals& totals, bool center, int attempt) {
  if (!totals.squares.allFinite()) rows.refuse_non_finite();
  std::optional<Centring> better;
  const auto change = [&]() -> Centring& { return better ? *better : better.emplace(centring); };
  for (Index j = 0; j < rows.cols(); ++j) {
    const double peak = totals.peaks[j];
    const double mean = totals.sums[j] / rows.total_weight();
    if (!std::isfinite(peak)) {
      if (attempt > 0 || centring.factor[j] <= 1) refuse_range();
      change().factor[j] = 1;  // the lift for tiny weights was too much for this column
      continue;
    }
    if (peak > kSafePeak || (peak > 0 && peak < 1 / kSafePeak)) {
      change().factor[j] = std::ldexp(centring.factor[j], std::min(-std::ilogb(peak), 1000));
      continue;
    }
    if (!std::isfinite(totals.squares[j]) || !std::isfinite(mean)) refuse_range();
    if (!center) continue;
    const double centred = totals.squares[j] - totals.sums[j] * mean;
    const auto& far = centring.far_columns;
    if (rows.is_sparse() && !std::binary_search(far.begin(), far.end(), j)) {
      if (totals.squares[j] <= kMostUnshifted * centred) continue;
      // To one of its own values first, in case the column is constant.
      shift_to_row(change(), rows, rows.heaviest(), {j, 1});
      change().far_columns.push_back(j);
    } else if (totals.squares[j] > kMostCancellation * centred) {
      change().shift.move(j, mean / centring.factor[j]);
    }
  }
  if (!better) return better;
  if (attempt >= kMostAttempts) refuse_range();
  std::sort(better->far_columns.begin(), better->far_columns.end());
  return better;
}

Moments moments_from(const Rows& rows, const Centring& centring, const ColumnTotals& totals,
                     bool center) {
  Moments moments{centring.shift, totals.squares, rows.total_weight()};
  for (Index j = 0; center && j < rows.cols(); ++j) {
    const double mean = totals.sums[j] / moments.weight;
    moments.norms[j] -= totals.sums[j] * mean;
    moments.mean.move(j, mean / centring.factor[j]);
  }
  for (Index j = 0; j < rows.cols(); ++j) {
    if (moments.norms[j] == 0) continue;
    moments.norms[j] = std::sqrt(moments.norms[j]) / centring.factor[j];
    if (moments.norms[j] == 0 || !std::isfinite(moments.norms[j])) refuse_range();
  }
  return moments;
}

ColumnTotals trusted_totals(const Rows& rows, Centring& centring, bool center, Team& team) {
  for (int attempt = 0;; ++attempt) {
    ColumnTotals totals = column_totals(rows, centring, team);
    std::optional<Centring> better = better_centring(rows, centring, totals, center, attempt);
    if (!better) return totals;
    centring = std::move(*better);
  }
}

}  // namespace eigenpca
