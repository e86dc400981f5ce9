#include "stream/stream.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "base/contract.hpp"
#include "input/checks.hpp"
#include "input/reader.hpp"
#include "passes/sweep.hpp"
#include "passes/triangular_factor.hpp"
#include "passes/whole_numbers.hpp"
#include "platform/memory.hpp"
#include "solvers/cost_model.hpp"
#include "stream/batch_check.hpp"
#include "stream/rounded_batch.hpp"

namespace eigenpca {
namespace {

using Form = SumOfSquares::Form;
using std::to_string;

// The sum begins once there are this many rows a column: a squarer matrix is ill-conditioned.
constexpr Index kRowsPerColumn = 2;
// Small dense batches are held until they make this many of the least size that is added at once.
constexpr Index kHeldBatches = 4;

constexpr const char* kDoesWithLess =
    "fit(X, n_components) on a file, a memory map or sparse batches of one type does with less";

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
  const double fraction = (from_own ? weight : -own.weight) / (own.weight + weight);
  const Vector step = step_between(own, mean);
  // A step that underflows once it is weighted would leave a column that varies looking constant.
  if ((step.array() != 0 && pooling_row(own, weight, step).array() == 0).any()) refuse_range();
  next.mean = from_own ? own.mean : mean;
  for (Index j = 0; j < step.size(); ++j) next.mean.move(j, fraction * step[j]);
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
  add_compensated(next.weight, next.weight_low, other.weight);
  add_compensated(next.weight, next.weight_low,
                  std::exchange(next.weight_low, 0) + other.weight_low);
  next.weight_norm = std::min(std::hypot(own.weight_norm, other.weight_norm), next.weight);
  next.n_samples += other.n_samples;
  if (!std::isfinite(next.weight) || next.n_samples > kMostStreamRows) {
    throw std::invalid_argument("the number of rows, or the sum of their weights, is out of range");
  }
  next.counted += other.counted;
  next.epsilon = std::max(own.epsilon, other.epsilon);
  next.weighted |= other.weighted;
  if (names.empty()) next.feature_names = other.feature_names;
  if (own.cols() == 0) {
    next.mean = Shift::zero(other.cols());
    next.epsilons = other.epsilons;
  } else if (other.cols() > 0) {
    next.epsilons = own.epsilons.cwiseMax(other.epsilons);
  }
  return next;
}

// A column can be left out only if it is empty in all the rows.
void check_left_out(const StreamSummary& summary, const std::vector<Index>& left_out,
                    const std::vector<Index>& empty_elsewhere) {
  for (const Index j : left_out) {
    if (std::binary_search(empty_elsewhere.begin(), empty_elsewhere.end(), j)) continue;
    const auto& names = summary.feature_names;
    throw std::invalid_argument("column " + to_string(j) +
                                (names.empty() ? "" : " (\"" + names[j] + "\")") +
                                " is NaN throughout some batches, but not in all the rows; drop "
                                "those rows or the column, or fill its gaps, and start anew");
  }
}

double bytes_of_sum(Index cols) { return 1.0 * sizeof(double) * cols * cols; }

void require_memory_for_sum(Index cols) {
  if (const double bytes = cost::direct_bytes(cols); !fits_in_memory(bytes)) {
    refuse_size(bytes, "a stream of " + to_string(cols) + " columns", kDoesWithLess);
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
  Sweep::dense(matrix, block_rows, 1).run(team, [&](const Block& block) {
    const auto cells = reader.read_plain(block.rows, {0, cols});
    for (const auto& row : cells.rowwise()) {
      const double peak = row.cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
      if (!std::isfinite(peak)) refuse_range();
      if (peak > 0) waiting.insert(waiting.end(), row.data(), row.data() + cols);
    }
  });
}

}  // namespace

// The rest of the tolerance goes to the decomposition.
Accuracy StreamSummary::accuracy() const {
  return {0.9 * rtol_for(epsilon), max_components, is_sealed};
}

void Stream::update(const Rows& rows, const std::vector<std::string>& feature_names, Team& team) {
  const Index cols = rows.cols();
  if (rows.n_rows() == 0 && (cols == 0 || summary.cols() == 0)) return;
  check_has_columns(cols);
  check_names(feature_names, cols);
  const bool is_first = n_samples() == 0;
  if (!is_first && (summary.left_out.empty() || rows.n_rows() == 0 || cols != summary.cols())) {
    if (!try_hold(rows, feature_names, team)) add(rows, feature_names, team);
    return;
  }
  std::vector<Index> empty = rows.empty_columns();
  if (!is_first) {
    check_left_out(summary, summary.left_out, empty);
    empty = summary.left_out;
  }
  if (static_cast<Index>(empty.size()) == cols) rows.refuse_non_finite();
  with_columns(rows, places_blanking(empty, cols), [&](const Rows& known) {
    if (!empty.empty() || !try_hold(known, feature_names, team)) add(known, feature_names, team);
  });
  summary.left_out = std::move(empty);
}

bool Stream::try_hold(const Rows& rows, const std::vector<std::string>& feature_names, Team& team) {
  const Index cols = rows.cols();
  if (rows.n_rows() == 0 || (summary.cols() > 0 && cols != summary.cols()) ||
      n_samples() + rows.n_rows() > kMostStreamRows)
    return false;
  // Held sparse rows and added ones can be fitted together only through the sum.
  const bool holds_sparse = held.is_sparse && held.n_rows() > 0;
  const bool lacks_sum =
      (rows.is_sparse() || holds_sparse) && !fits_in_memory(cost::direct_bytes(cols));
  const double bytes = rows.cells() * (size_of(rows.type()) + (rows.is_sparse() ? 4.0 : 0.0));
  // Until there is a sum, a fit would have to copy the waiting rows to join held ones to them.
  const bool are_all_waiting = sum.form == Form::empty && !waiting.empty();
  const bool is_small = !rows.is_sparse()
                            ? rows.n_rows() < tuning.least_stream_rows && !are_all_waiting
                        : lacks_sum ? summary.n_samples == 0
                                    : bytes < bytes_of_sum(cols);
  if (!is_small || !held.can_take(rows)) {
    if (lacks_sum && held.n_rows() > 0) {
      rows.refuse_non_finite();
      release_held(team);
    }
    return false;
  }
  if (const double needed = 2 * (held.bytes() + bytes);
      held.values.capacity() < held.bytes() + bytes && !fits_in_memory(needed)) {
    refuse_size(needed, "a stream of " + to_string(cols) + " columns", kDoesWithLess);
  }
  // The first batch, or the first with names, says what the columns are.
  std::optional<StreamSummary> before;
  if (summary.cols() == 0 || (!feature_names.empty() && feature_names != summary.feature_names)) {
    before = std::exchange(
        summary,
        joined(summary,
               {{}, 0, 0, 0, 0, false, feature_names, Shift::zero(cols), Vector::Zero(cols)},
               "the batch"));
  }
  const std::tuple was(held.n_rows(), held.total_weight, held.is_weighted);
  try {
    held.append(rows);
    const bool is_full = held.is_sparse
                             ? !lacks_sum && held.bytes() >= bytes_of_sum(cols)
                             : held.n_rows() >= std::max(kHeldBatches * tuning.least_stream_rows,
                                                         kRowsPerColumn * cols);
    if (is_full) release_held(team);
  } catch (...) {
    held.cut_back(std::get<0>(was), cols);
    std::tie(std::ignore, held.total_weight, held.is_weighted) = was;
    if (before) summary = std::move(*before);
    throw;
  }
  return true;
}

void Stream::release_held(Team& team) {
  if (held.n_rows() == 0) return;
  add_held(held, team);
  held.cut_back(0, 0);
  held.total_weight = 0;
  held.is_weighted = false;
}

Stream Stream::released(Team& team) const {
  Stream whole;
  std::tie(whole.summary, whole.sum, whole.waiting, whole.attempts_) =
      std::tie(summary, sum, waiting, attempts_);
  whole.add_held(held, team);
  return whole;
}

void Stream::add_held(const HeldRows& rows, Team& team) {
  const Input input = rows.input(summary.cols());
  add(Rows(input, rows.row_weights(), team), {}, team);
}

void Stream::add(const Rows& rows, const std::vector<std::string>& feature_names, Team& team) {
  const Index cols = rows.cols();
  const double epsilon = rows.counted() > 0 ? epsilon_of(rows.type()) : 0;
  StreamSummary next = joined(summary,
                              {{},
                               rows.n_rows(),
                               rows.counted(),
                               rows.total_weight(),
                               epsilon,
                               rows.is_weighted(),
                               feature_names,
                               Shift::zero(cols),
                               rows.counted() > 0 ? rows.epsilons() : Vector::Zero(cols).eval(),
                               rows.weight_norm()},
                              "the batch");
  const bool is_large = rows.counted() >= tuning.least_stream_rows &&
                        (sum.form != Form::empty || rows.counted() >= kRowsPerColumn * cols);
  is_large ? require_memory_for_sum(cols) : reserve_waiting(rows.counted(), cols);
  if (rows.counted() == 0) {
    rows.refuse_non_finite();
  } else if (!is_large || !(add_rounded(rows, next, team) || add_scatter(rows, next, team))) {
    Centring centring = guess_centring(rows, true);
    const Moments moments =
        moments_from(rows, centring, trusted_totals(rows, centring, true, team), true);
    pool_mean(summary, moments.mean, moments.weight, next);
    const Vector back =
        std::sqrt(summary.weight / next.weight) * step_between(summary, moments.mean);
    centring = moments.centring();
    for (Index j = 0; j < cols; ++j) centring.shift.move(j, -back[j]);
    if (is_large) {
      add_root({rows, centring}, next, team);
    } else {
      Undo undo(waiting);
      append_rows({rows, centring}, waiting, team);
      flush_if_full(next, team);
      undo.keep();
    }
  }
  summary = std::move(next);
}

void Stream::merge(const Stream& other, Team& team) {
  if (other.held.n_rows() == 0) return merge_added(other, team);
  const Input input = other.held.input(other.summary.cols());
  const Rows rows(input, other.held.row_weights(), team);
  if (other.summary.n_samples == 0) {
    const auto most = joined(summary, other.summary, "the other accumulator").max_components;
    update(rows, other.summary.feature_names, team);
    summary.max_components = most;
    return;
  }
  Stream both = *this;
  both.merge_added(other, team);
  both.update(rows, {}, team);
  *this = std::move(both);
}

void Stream::merge_added(const Stream& other, Team& team) {
  const StreamSummary& theirs = other.summary;
  if (theirs.n_samples > 0 && held.is_sparse && held.n_rows() > 0 &&
      !fits_in_memory(cost::direct_bytes(summary.cols())))
    release_held(team);
  StreamSummary next = joined(summary, theirs, "the other accumulator");
  if (n_samples() == 0) {
    next.left_out = theirs.left_out;
  } else if (other.n_samples() > 0) {
    check_left_out(next, summary.left_out, theirs.left_out);
    check_left_out(next, theirs.left_out, summary.left_out);
  }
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
    const bool are_normal = both.form == Form::normal && other.sum.form == Form::normal;
    if (!are_normal ||
        !both.try_add({other.sum.lower, other.sum.error, false}, next.accuracy(), team)) {
      both.add_as_root(other.sum, next.accuracy(), team);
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
  const Index cols = summary.cols();
  const auto most_rows = [&] { return sum.form == Form::empty ? kRowsPerColumn * cols : 0; };
  if (held.is_sparse
          ? held.bytes() > bytes_of_sum(cols) / 2 && fits_in_memory(cost::direct_bytes(cols))
          : held.n_rows() + waiting_rows() > most_rows()) {
    release_held(team);
  }
  if (waiting_rows() > most_rows()) flush(summary, team);
}

bool Stream::try_scatter(const Rows& rows, bool center, const StreamSummary& next, Team& team,
                         const std::function<bool(Addend&, const Moments&)>& complete) {
  if (sum.form == Form::root) return false;
  const auto attempt = [&](const Precision& precision) {
    Scatter scatter = Scatter::about_mean(rows, center, precision, team, next.counted);
    const Moments moments = std::move(scatter.moments);
    std::optional<Addend> addend = Addend::of(std::move(scatter));
    // Float64 and integer sums have a rigorous bound on their rounding; coarse ones only an
    // estimate.
    if (!addend ||
        (precision.is_coarse() && !matches_rows(*addend, rows, moments.centring(), team)))
      return false;
    return complete(*addend, moments) && sum.try_add(std::move(*addend), next.accuracy(), team);
  };
  if (has_integer_products(rows, center)) return attempt(kInteger);
  if (next.counted < attempts_.float_from || !cost::repays_float32(rows, rows.cols()))
    return attempt(kFloat64);
  const double share = 1.0 * rows.counted() / next.counted;
  if ((attempts_.took_float ||
       sum.has_room_for_float32(rows.counted(), rows.cols(), share, next.accuracy(), team)) &&
      attempt(kFloat32)) {
    attempts_.took_float = true;
    return true;
  }
  const bool added = attempt(kFloat64);
  attempts_.took_float = false;
  attempts_.float_from = 2 * next.counted;
  return added;
}

bool Stream::add_rounded(const Rows& rows, StreamSummary& next, Team& team) {
  const double share = rows.total_weight() / next.weight;
  if (!next.is_sealed || sum.form != Form::normal || share > 0.5 ||
      next.counted < attempts_.rounding_from || rows.is_sparse() || !cost::may_round(rows, false) ||
      !cost::repays_float32(rows, rows.cols()) ||
      !sum.has_room_for(expected_rounding(sum.lower, summary.counted, rows.counted()),
                        1 / (1 - share), next.accuracy()) ||
      has_integer_products(rows, true)) {
    return false;
  }
  if (auto batch = rounded_batch(rows, summary.mean, share, next.counted, team)) {
    pool_mean(summary, batch->mean, rows.total_weight(), next);
    if (sum.try_add(std::move(batch->addend), next.accuracy(), team)) return true;
  }
  attempts_.rounding_from = 2 * next.counted;
  return false;
}

bool Stream::add_scatter(const Rows& rows, StreamSummary& next, Team& team) {
  return try_scatter(rows, true, next, team, [&](Addend& addend, const Moments& moments) {
    pool_mean(summary, moments.mean, moments.weight, next);
    return addend.add_row(pooling_row(summary, moments.weight, step_between(summary, moments.mean)),
                          team);
  });
}

void Stream::add_root(const Oriented& matrix, const StreamSummary& next, Team& team) {
  SumOfSquares grown = sum;
  grown.add_root(triangular_factor(matrix, nullptr, team), next.accuracy(), team);
  if (sum.form != Form::root || next.counted >= attempts_.normal_from) {
    if (sum.form == Form::root) grown.try_normal_form(next.accuracy(), team);
    attempts_.normal_from = 2 * next.counted;
  }
  sum = std::move(grown);
}

void Stream::flush_if_full(const StreamSummary& next, Team& team) {
  const Index rows = static_cast<Index>(waiting.size()) / next.cols();
  if (rows >= 2 * tuning.least_stream_rows &&
      (sum.form != Form::empty || rows >= kRowsPerColumn * next.cols())) {
    flush(next, team);
  }
}

void Stream::flush(const StreamSummary& next, Team& team) {
  const Index cols = next.cols();
  require_memory_for_sum(cols);
  const Input input(
      Eigen::Map<const Matrix>(waiting.data(), static_cast<Index>(waiting.size()) / cols, cols));
  const Rows rows(input, {}, team);
  const bool added =
      try_scatter(rows, false, next, team, [](Addend&, const Moments&) { return true; });
  if (!added) add_root({rows, Centring::identity(cols)}, next, team);
  waiting = {};
}

void Stream::reserve_waiting(Index rows, Index cols) {
  const double needed = static_cast<double>(waiting.size()) + 1.0 * rows * cols;
  if (needed <= static_cast<double>(waiting.capacity())) return;
  if (const double bytes = 2.5 * sizeof(double) * needed; !fits_in_memory(bytes)) {
    refuse_size(bytes, "a stream of " + to_string(cols) + " columns", kDoesWithLess);
  }
  waiting.reserve(std::max(static_cast<std::size_t>(needed), waiting.capacity() * 3 / 2));
}

}  // namespace eigenpca
