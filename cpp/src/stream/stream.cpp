#include "stream/stream.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "model/checks.hpp"
#include "rows/reader.hpp"
#include "rows/triangular_factor.hpp"
#include "solvers/cost_model.hpp"
#include "solvers/memory.hpp"

namespace eigenpca {
namespace {

using Form = SumOfSquares::Form;
using std::to_string;

// Adding to the sum takes a few passes over d x d numbers, which fewer rows than this do not repay.
constexpr Index kLeastRowsToAdd = 1024;
// The sum begins once there are this many rows a column: a squarer matrix is ill-conditioned.
constexpr Index kRowsPerColumn = 2;

// The other group's mean less this one's.
Vector step_between(const StreamSummary& own, const Shift& mean) {
  if (own.weight == 0) return Vector::Zero(mean.high.size());
  Vector step = mean - own.mean;
  if (!step.allFinite()) refuse_range();
  return step;
}

// sqrt(wa wb / w) times the step: the row that pooling adds to the scatter.
Vector pooling_row(const StreamSummary& own, double weight, const Vector& step) {
  return std::sqrt(own.weight / (own.weight + weight) * weight) * step;
}

// Starts from the heavier group, whose mean has the shorter way to go.
void pool_mean(const StreamSummary& own, const Shift& mean, double weight, StreamSummary& next) {
  const bool from_own = own.weight > weight;
  const double share = (from_own ? weight : -own.weight) / (own.weight + weight);
  const Vector step = step_between(own, mean);
  next.mean = from_own ? own.mean : mean;
  for (Index j = 0; j < step.size(); ++j) next.mean.move(j, share * step[j]);
  if (!next.mean.rounded().allFinite()) refuse_range();
}

// Everything but the mean.
StreamSummary joined(const StreamSummary& own, const StreamSummary& other, const char* whose) {
  if (own.cols() > 0 && other.cols() > 0 && own.cols() != other.cols()) {
    throw std::invalid_argument(std::string(whose) + " has " + to_string(other.cols()) +
                                " columns, but the rows before had " + to_string(own.cols()));
  }
  const auto& names = own.feature_names;
  if (!names.empty() && !other.feature_names.empty() && names != other.feature_names) {
    const auto [ours, theirs] =
        std::mismatch(names.begin(), names.end(), other.feature_names.begin());
    throw std::invalid_argument(std::string(whose) + " has the column \"" + *theirs +
                                "\" where the rows before had \"" + *ours + "\"");
  }
  StreamSummary next = own;
  if (other.max_components) {
    next.max_components =
        std::min(*other.max_components, own.max_components.value_or(*other.max_components));
  }
  next.weight += other.weight;
  next.n_samples += other.n_samples;
  if (!std::isfinite(next.weight) || next.n_samples > kMostStreamRows) {
    throw std::invalid_argument("the number of rows, or the sum of their weights, is out of range");
  }
  next.counted += other.counted;
  next.epsilon = std::max(own.epsilon, other.epsilon);
  next.weighted |= other.weighted;
  if (names.empty()) next.feature_names = other.feature_names;
  if (own.cols() == 0) next.mean = Shift::zero(other.cols());
  return next;
}

void require_room_for_sum(Index cols) {
  if (const double bytes = cost::dense_bytes(cols, 0, 0); !fits_in_memory(bytes)) {
    refuse_size(bytes, "a stream of " + to_string(cols) + " columns",
                "fit(X, n_components) on a memory map or a sparse matrix does with less");
  }
}

// Cuts the waiting rows back to what they were, unless it is told to keep them.
class Undo {
 public:
  explicit Undo(std::vector<double>& waiting) : waiting_(waiting), size_(waiting.size()) {}
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  ~Undo() {
    if (!kept_) waiting_.resize(size_);
  }
  void keep() { kept_ = true; }

 private:
  std::vector<double>& waiting_;
  std::size_t size_;
  bool kept_ = false;
};

// Rows of zeros, which those of no weight become, are left out.
void append_rows(const Oriented& matrix, std::vector<double>& waiting, Team& team) {
  const Index cols = matrix.width();
  const Index block_rows = cached_rows<double>(cols, 8);
  Reader<double> reader(matrix, block_rows, cols);
  Matrix block;
  for (Index index = 0; index < ceil_div(matrix.length(), block_rows); ++index) {
    const Span own = piece(index, block_rows, matrix.length());
    resized(block, own.count, cols);
    unpack(reader.read(own, {0, cols}), block);
    for (const auto& row : block.rowwise()) {
      const double peak = row.cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
      if (!std::isfinite(peak)) refuse_range();
      if (peak > 0) waiting.insert(waiting.end(), row.data(), row.data() + cols);
    }
    team.advance();
  }
}

}  // namespace

// The rest of the tolerance goes to the decomposition.
Accuracy StreamSummary::accuracy() const { return {0.9 * tolerance_for(epsilon), max_components}; }

void Stream::update(const Rows& rows, const std::vector<std::string>& feature_names, Team& team) {
  const Index cols = rows.cols();
  if (rows.count() == 0 && (cols == 0 || summary.cols() == 0)) return;
  check_has_columns(cols);
  check_names(feature_names, cols);
  const double epsilon = rows.counted() > 0 ? epsilon_of(rows.type()) : 0;
  StreamSummary next = joined(summary,
                              {{},
                               rows.count(),
                               rows.counted(),
                               rows.total_weight(),
                               epsilon,
                               rows.is_weighted(),
                               feature_names,
                               Shift::zero(cols)},
                              "the batch");
  const bool is_large = rows.counted() >= kLeastRowsToAdd &&
                        (sum.form != Form::empty || rows.counted() >= kRowsPerColumn * cols);
  is_large ? require_room_for_sum(cols) : reserve_waiting(rows.counted(), cols);
  if (rows.counted() == 0) {
    rows.refuse_non_finite();
  } else if (!is_large || !add_scatter(rows, next, team)) {
    Frame frame = guess_frame(rows, true);
    const Moments moments =
        moments_from(rows, frame, trusted_totals(rows, frame, true, team), true);
    pool_mean(summary, moments.mean, moments.weight, next);
    const Vector back =
        std::sqrt(summary.weight / next.weight) * step_between(summary, moments.mean);
    frame = moments.frame();
    for (Index j = 0; j < cols; ++j) frame.shift.move(j, -back[j]);
    if (is_large) {
      add_root({rows, frame}, next, team);
    } else {
      Undo undo(waiting);
      append_rows({rows, frame}, waiting, team);
      flush_if_full(next, team);
      undo.keep();
    }
  }
  summary = std::move(next);
}

void Stream::merge(const Stream& other, Team& team) {
  const StreamSummary& theirs = other.summary;
  StreamSummary next = joined(summary, theirs, "the other accumulator");
  if (theirs.counted == 0) {
    summary = std::move(next);
    return;
  }
  pool_mean(summary, theirs.mean, theirs.weight, next);
  const Vector row = pooling_row(summary, theirs.weight, step_between(summary, theirs.mean));
  if (!row.allFinite()) refuse_range();

  SumOfSquares both = sum;
  if (both.form == Form::empty) {
    both = other.sum;
  } else if (other.sum.form != Form::empty) {
    // The two may hold the same rows, so their errors are not taken to be independent.
    const ErrorBound& error = other.sum.error;
    const bool are_normal = both.form == Form::normal && other.sum.form == Form::normal;
    both.allowed = {};
    if (!are_normal || !both.try_add({other.sum.matrix, {0 * error.random, error.total()}},
                                     next.accuracy(), team)) {
      both.add_root(other.sum.root(team), &error, team);
      both.is_relative &= other.sum.is_relative;
    }
  }
  reserve_waiting(other.waiting_rows() + 1, next.cols());
  Undo undo(waiting);
  waiting.insert(waiting.end(), other.waiting.begin(), other.waiting.end());
  if (!row.isZero(0)) waiting.insert(waiting.end(), row.begin(), row.end());
  std::swap(sum, both);
  try {
    flush_if_full(next, team);
  } catch (...) {
    std::swap(sum, both);
    throw;
  }
  undo.keep();
  summary = std::move(next);
}

void Stream::compact(Team& team) {
  if (waiting_rows() > (sum.form == Form::empty ? kRowsPerColumn * summary.cols() : 0)) {
    flush(summary, team);
  }
}

template <class MakeAddend>
bool Stream::try_precisions(const Rows& rows, const StreamSummary& next, Team& team,
                            const MakeAddend& make_addend) {
  if (sum.form == Form::root) return false;
  const auto attempt = [&](Precision precision) {
    std::optional<Addend> addend = make_addend(precision);
    return addend && sum.try_add(std::move(*addend), next.accuracy(), team);
  };
  if (has_integer_products(rows)) return attempt(Precision::integer);
  if (is_short_float(rows.type()) && next.counted >= try_float_from_ &&
      cost::repays_float(rows, rows.cols())) {
    if (attempt(Precision::float32)) return true;
    const bool added = attempt(Precision::float64);
    try_float_from_ = 2 * next.counted;
    return added;
  }
  return attempt(Precision::float64);
}

bool Stream::add_scatter(const Rows& rows, StreamSummary& next, Team& team) {
  return try_precisions(rows, next, team, [&](Precision precision) -> std::optional<Addend> {
    Scatter scatter = Scatter::about_mean(rows, true, precision, team, next.counted);
    const Moments moments = std::move(scatter.moments);
    std::optional<Addend> addend = Addend::of(std::move(scatter));
    if (!addend) return std::nullopt;
    pool_mean(summary, moments.mean, moments.weight, next);
    const Vector step = step_between(summary, moments.mean);
    if (!addend->add_row(pooling_row(summary, moments.weight, step))) return std::nullopt;
    return addend;
  });
}

void Stream::add_root(const Oriented& matrix, const StreamSummary& next, Team& team) {
  SumOfSquares grown = sum;
  grown.add_root(triangular_factor(matrix, nullptr, team), nullptr, team);
  if (sum.form != Form::root || next.counted >= try_normal_from_) {
    if (sum.form == Form::root) grown.try_normal_form(next.accuracy(), team);
    try_normal_from_ = 2 * next.counted;
  }
  sum = std::move(grown);
}

void Stream::flush_if_full(const StreamSummary& next, Team& team) {
  const Index rows = static_cast<Index>(waiting.size()) / next.cols();
  if (rows >= 2 * kLeastRowsToAdd &&
      (sum.form != Form::empty || rows >= kRowsPerColumn * next.cols())) {
    flush(next, team);
  }
}

void Stream::flush(const StreamSummary& next, Team& team) {
  const Index cols = next.cols();
  require_room_for_sum(cols);
  const Input input(
      Eigen::Map<const Matrix>(waiting.data(), static_cast<Index>(waiting.size()) / cols, cols));
  const Rows rows(input, {}, team);
  const bool added = try_precisions(rows, next, team, [&](Precision precision) {
    return Addend::of(Scatter::about_mean(rows, false, precision, team, next.counted));
  });
  if (!added) add_root({rows, Frame::identity(cols)}, next, team);
  waiting = {};
}

void Stream::reserve_waiting(Index rows, Index cols) {
  const double needed = static_cast<double>(waiting.size()) + 1.0 * rows * cols;
  if (needed <= static_cast<double>(waiting.capacity())) return;
  if (const double bytes = 2.5 * sizeof(double) * needed; !fits_in_memory(bytes)) {
    refuse_size(bytes, "a stream of " + to_string(cols) + " columns",
                "fit(X, n_components) on a memory map or a sparse matrix does with less");
  }
  waiting.reserve(std::max(static_cast<std::size_t>(needed), waiting.capacity() * 3 / 2));
}

}  // namespace eigenpca
