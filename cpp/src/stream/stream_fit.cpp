// A stream is fitted as a few rows F with F'F = its scatter, by the same ladder as any other rows.
#include <algorithm>
#include <stdexcept>

#include "model/build.hpp"
#include "model/checks.hpp"
#include "solvers/solvers.hpp"
#include "stream/stream.hpp"

namespace eigenpca {
namespace {

using std::to_string;

// With at least as many rows as the stream has components.
Matrix equivalent_rows(const Stream& stream, bool center, Index least, Team& team) {
  const StreamSummary& summary = stream.summary;
  const Matrix root = stream.sum.root(team);
  const Index given = root.rows() + stream.waiting_rows();
  Matrix rows = zeros(std::max(given + (center ? 0 : 1), least), summary.cols());
  if (root.rows() > 0) rows.topRows(root.rows()) = root;
  std::copy(stream.waiting.begin(), stream.waiting.end(), rows.data() + root.size());
  if (!center) rows.row(given) = std::sqrt(summary.weight) * summary.mean.rounded();
  if (!rows.allFinite()) refuse_range();
  return rows;
}

void check_limit(Index count, std::optional<Index> max_components) {
  if (max_components && count > *max_components) {
    throw std::invalid_argument("this takes " + to_string(count) +
                                " components, but the stream was begun with max_components=" +
                                to_string(*max_components) + "; read the rows again with more");
  }
}

// A sum that was certified for its leading components alone must be checked in the final units:
// later rows may have changed the columns' scales past what the certificate foresaw.
void check_absolute_error(const SumOfSquares& sum, const Problem& problem, const Request& request,
                          Spectrum& spectrum) {
  const auto factors = problem.standard().frame.factor.array();
  const double error = 2 * (sum.error.total().array() * factors * factors).maxCoeff();
  const Vector& values = spectrum.pairs.values;
  const Index varying = (problem.standard().squares.array() > 0).count();
  const Index needed = std::min(values.size(), varying);
  for (Index i = 0; i < needed; ++i) {
    if (error > request.room(values[i], values[0])) {
      throw std::runtime_error(
          "with max_components, this stream kept the accuracy for n_components=" + to_string(i) +
          " only; read the rows again into an Accumulator without it");
    }
  }
  if (spectrum.rest && needed < varying && spectrum.rest->size() > 0 &&
      error > kRestTolerance * (*spectrum.rest)[0]) {
    spectrum.rest.reset();
  }
}

}  // namespace

Model Stream::fit(const Options& options, Team& team) const {
  if (options.weights.view())
    throw std::invalid_argument("give weights to update(), with their rows");
  const double divisor =
      checked_divisor(summary.n_samples, summary.weight, summary.weighted, options.ddof);
  check_names(options.feature_names, summary.cols());
  Request request = request_for_rows(options, summary.counted, summary.cols(), summary.epsilon);
  if (!options.n_components && request.count) {
    request.count = std::min(request.limit, summary.max_components.value_or(request.limit));
  }
  check_limit(request.count.value_or(1), summary.max_components);

  const bool has_error = sum.form != SumOfSquares::Form::empty;
  Request rest_of_tolerance = request;
  if (has_error) rest_of_tolerance.rtol -= summary.accuracy().rtol;
  const Matrix matrix = equivalent_rows(*this, options.center, request.limit, team);
  const Input input(matrix);
  const Rows rows(input, {}, team);
  Problem problem(rows, rest_of_tolerance, false, options.scale, divisor, team);
  Spectrum spectrum = solve(problem, options.solver);
  check_limit(spectrum.pairs.values.size(), summary.max_components);
  if (!sum.is_relative) check_absolute_error(sum, problem, request, spectrum);
  if (has_error && !sum.error.total().isZero(0)) {
    // The certificate says that the sum's error is within its part of the tolerance, and no more.
    const double own = rest_of_tolerance.rtol / request.rtol;
    spectrum.error_share = 1 - own + own * spectrum.error_share;
  }
  if (!sum.error.random.isZero(0)) spectrum.precision = Precision::float32;
  team.finish();

  const auto& names = options.feature_names.empty() ? summary.feature_names : options.feature_names;
  return build_model(std::move(spectrum), problem.standard(),
                     options.center ? summary.mean.rounded() : Vector::Zero(summary.cols()).eval(),
                     {summary.n_samples, summary.weight, options.ddof, options.center,
                      options.whiten, summary.epsilon, names},
                     1);
}

}  // namespace eigenpca
