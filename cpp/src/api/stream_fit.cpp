// A stream is fitted from its scatter if that is accurate enough. Else it is fitted as a few rows F
// with F'F = that scatter, by the same ladder as any other rows.
#include "api/stream_fit.hpp"

#include <algorithm>
#include <stdexcept>

#include "api/build_model.hpp"
#include "eigenpca/fit.hpp"
#include "input/checks.hpp"
#include "linalg/triangle.hpp"
#include "solvers/scatter_ladder.hpp"
#include "solvers/solve.hpp"
#include "solvers/spectrum.hpp"
#include "stream/batch_check.hpp"

namespace eigenpca {
namespace {

using Form = SumOfSquares::Form;
using std::to_string;

// In roundoffs of the largest singular value: what one QR step adds to a triangle's error. The
// steps' errors add up in squares.
constexpr double kRoundoffsPerQr = 4;

// With at least as many rows as the stream has components.
Matrix equivalent_rows(const Stream& stream, bool center, Index least, Team& team) {
  const StreamSummary& summary = stream.summary;
  const Matrix root = stream.sum.root(team);
  if (stream.sum.form == Form::normal && !matches_root(stream.sum.lower, stream.sum.error, root)) {
    throw std::runtime_error("the stream's scatter failed the check: it has no square root");
  }
  const Index given = root.rows() + stream.waiting_rows();
  Matrix rows = zeros(std::max(given + (center ? 0 : 1), least), summary.cols());
  if (root.rows() > 0) rows.topRows(root.rows()) = root;
  std::copy(stream.waiting.begin(), stream.waiting.end(), rows.data() + root.size());
  if (!center) rows.row(given) = std::sqrt(summary.weight) * summary.mean.rounded();
  if (!rows.allFinite()) refuse_range();
  return rows;
}

// Of the columns that are kept, with the rows that wait. Nothing unless the sum is a scatter, and
// those rows' is in range.
std::optional<Matrix> whole_scatter(const Stream& stream, const Features& features, Team& team) {
  if (stream.sum.form != Form::normal) return std::nullopt;
  Matrix lower = stream.sum.lower;
  if (stream.waiting_rows() > 0) {
    const Input input(Matrix::Map(stream.waiting.data(), stream.waiting_rows(), lower.cols()));
    const auto waiting =
        Addend::of(Scatter::about_mean(Rows(input, {}, team), false, kFloat64, team));
    if (!waiting) return std::nullopt;
    add_lower(lower, waiting->lower, team);
  }
  if (features.kept.empty()) return lower;
  return lower(features.kept, features.kept);
}

void check_limit(Index count, std::optional<Index> max_components) {
  if (max_components && count > *max_components) {
    throw std::invalid_argument("this takes " + to_string(count) +
                                " components, but the stream was begun with max_components=" +
                                to_string(*max_components) + "; read the rows again with more");
  }
}

// A sum that was certified for its leading components alone must be checked in the final units:
// later rows may have changed the columns' scales past what the certificate foresaw. Rounded rows
// need no such check, since their stream is never scaled.
void check_absolute_error(const Stream& stream, const Features& features, const Contract& contract,
                          Spectrum& spectrum, Team& team) {
  const auto factors = spectrum.scaling->centring.factor.array();
  const double error =
      2 * (features.of_kept(stream.sum.error.total()).array() * factors * factors).maxCoeff();
  const Vector& values = spectrum.pairs.values;
  const Index varying = (spectrum.scaling->squares.array() > 0).count();
  const Index needed = std::min(values.size(), varying);
  Index accurate = 0;
  while (accurate < needed && error <= contract.tolerance(values[accurate], values[0])) ++accurate;
  const bool blurs_discarded = spectrum.discarded && needed < varying &&
                               spectrum.discarded->size() > 0 &&
                               error > kDiscardedTolerance * (*spectrum.discarded)[0];
  if ((accurate == needed && !blurs_discarded) ||
      stream.sum.holds_relatively(stream.summary.accuracy(), team))
    return;
  if (accurate < needed) {
    throw std::runtime_error(
        "with max_components, this stream kept the accuracy for n_components=" +
        to_string(accurate) + " only; read the rows again into an Accumulator without it");
  }
  spectrum.discarded.reset();
}

// The part of the contract that the state's own errors leave for decomposing it.
Contract left_for_decomposing(const Stream& stream, Contract contract) {
  if (stream.sum.form == Form::empty) return contract;
  contract.rtol -= stream.summary.accuracy().rtol;
  contract.floor -=
      kRoundoffsPerQr * std::sqrt(1.0 * stream.sum.triangles.depth()) * kRoundoff<double>;
  return contract;
}

// The state's errors, and the decomposition's within what was left for it, over the whole
// allowance.
double whole_estimate(const SumOfSquares& sum, const Solution& solution, const Contract& whole,
                      const Contract& left) {
  const Vector& values = solution.spectrum.pairs.values;
  const double own = solution.report.error_estimate;
  if (values[0] == 0) return own;
  // A certificate says that a scatter's error is within its part of rtol, and no more.
  const double of_scatter = sum.error.total().isZero(0) ? 0 : whole.rtol - left.rtol;
  const Contract used{of_scatter + own * left.rtol, whole.floor - left.floor + own * left.floor};
  const auto at = [&](double value) {
    return used.allowance(value, values[0]) / whole.allowance(value, values[0]);
  };
  return std::max(at(values[0]), at(values[values.size() - 1]));
}

// If no count is asked for, as many as there are, within the stream's limit.
Request request_of(const Options& options, const StreamSummary& summary, Index n, Index d) {
  Request request = request_for_rows(options, n, d, summary.epsilon);
  if (!options.n_components && request.count) {
    request.count = std::min(request.limit, summary.max_components.value_or(request.limit));
  }
  check_limit(request.count.value_or(1), summary.max_components);
  return request;
}

// All the rows are still there.
Model fit_held(const Stream& stream, Options options, Team& team) {
  const StreamSummary& summary = stream.summary;
  const std::vector<double>& weights = stream.held.weights;
  const Index counted =
      std::count_if(weights.begin(), weights.end(), [](double w) { return w > 0; });
  checked_divisor(stream.held.n_rows(), stream.held.total_weight, stream.held.is_weighted,
                  options.ddof);
  const Index n_kept =
      Features(options.feature_weights, summary.cols()).of_kept(summary.epsilons).size();
  options.n_components = request_of(options, summary, counted, n_kept).count;
  options.weights = stream.held.row_weights();
  options.threads = team.size();
  if (options.feature_names.empty()) options.feature_names = summary.feature_names;
  Model model = fit(stream.held.input(summary.cols()), options);
  check_limit(model.n_components(), summary.max_components);
  return model;
}

Solution solved(const Stream& stream, const Options& options, const Features& features,
                const Standardisation& how, const Request& request, Team& team) {
  // Uncentred, the mean's row would often be too long beside the others.
  if (options.center && options.solver == Solver::automatic &&
      stream.summary.counted > how.epsilons.size()) {
    if (std::optional<Matrix> lower = whole_scatter(stream, features, team)) {
      if (auto solution = solve_scatter(std::move(*lower), how, request, team))
        return std::move(*solution);
    }
  }
  const Matrix matrix = equivalent_rows(stream, options.center, request.limit, team);
  const Input input(matrix);
  return with_columns(Rows(input, {}, team), features.kept, [&](const Rows& rows) {
    return solve({rows, how, request}, options.solver, team);
  });
}

Model fit_added(const Stream& stream, const Options& options, Team& team) {
  const StreamSummary& summary = stream.summary;
  const SumOfSquares& sum = stream.sum;
  const double divisor =
      checked_divisor(summary.n_samples, summary.weight, summary.weighted, options.ddof);
  check_names(options.feature_names, summary.cols());
  const Features features(options.feature_weights, summary.cols(), summary.left_out);
  const Vector epsilons = features.of_kept(summary.epsilons);
  Request request = request_of(options, summary, summary.counted, epsilons.size());

  const Contract contract = request.contract;
  request.contract = left_for_decomposing(stream, contract);
  const Vector mean = options.center ? features.of_kept(summary.mean.rounded())
                                     : Vector::Zero(epsilons.size()).eval();
  const Standardisation how{false, options.scale, divisor, epsilons, mean, features.kept_weights()};
  Solution solution = solved(stream, options, features, how, request, team);
  check_limit(solution.spectrum.pairs.values.size(), summary.max_components);
  if (!sum.is_relative) check_absolute_error(stream, features, contract, solution.spectrum, team);
  Report& report = solution.report;
  report.error_estimate = whole_estimate(sum, solution, contract, request.contract);
  if (!sum.error.random.isZero(0))
    report.precision = (sum.rounded.empty() ? kFloat32 : kInt16).name;
  report.passes = 1;
  team.finish();

  const auto& names = options.feature_names.empty() ? summary.feature_names : options.feature_names;
  return build_model(std::move(solution),
                     {summary.n_samples, summary.weight,
                      effective_rows(summary.n_samples, summary.weight, summary.weight_norm),
                      options.ddof, options.center, options.whiten, summary.epsilon, names},
                     features, mean, epsilons);
}

}  // namespace

Model fit_stream(const Stream& stream, const Options& options, Team& team) {
  if (options.weights.view())
    throw std::invalid_argument("give weights to update(), with their rows");
  if (stream.summary.is_sealed && (options.scale || !options.feature_weights.empty()))
    throw std::invalid_argument("a sealed accumulator takes neither scale nor feature_weights");
  if (stream.held.n_rows() == 0) return fit_added(stream, options, team);
  if (stream.summary.n_samples == 0) return fit_held(stream, options, team);
  return fit_added(stream.released(team), options, team);
}

}  // namespace eigenpca
