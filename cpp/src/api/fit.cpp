// Fitting rows that can be read again: check the arguments, climb the ladder, build the model.
#include "eigenpca/fit.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "api/build_model.hpp"
#include "input/checks.hpp"
#include "input/chunked.hpp"
#include "input/side_by_side.hpp"
#include "platform/lapack_gate.hpp"
#include "solvers/solve.hpp"

namespace eigenpca {
namespace {

// What any route spends for each product of a scatter.
constexpr double kMostFlopsPerProduct = 50;

Model fit_rows(const Rows& all, const Options& options, Team& team) {
  const double weight = all.total_weight();
  const double divisor = checked_divisor(all.n_rows(), weight, all.is_weighted(), options.ddof);
  check_has_columns(all.cols());
  check_names(options.feature_names, all.cols());
  // Before any chunk is read.
  if (all.chunked() != nullptr) request_for_rows(options, all.counted(), all.cols(), 0);
  const Features features(options.feature_weights, all.cols(), all.empty_columns());
  return with_columns(all, features.kept, [&](const Rows& rows) {
    const Job job{
        rows,
        {options.center, options.scale, divisor, rows.epsilons(), {}, features.kept_weights()},
        request_for_rows(options, rows.counted(), rows.cols(), epsilon_of(rows.type()))};
    Solution solution = solve(job, options.solver, team);
    team.finish();
    solution.report.passes = team.passes();
    const Vector mean = solution.spectrum.scaling->centring.shift.rounded();
    return build_model(
        std::move(solution),
        {rows.n_rows(), weight, effective_rows(rows.n_rows(), weight, rows.weight_norm()),
         options.ddof, options.center, options.whiten, job.request.epsilon, options.feature_names},
        features, mean, job.standardisation.epsilons);
  });
}

}  // namespace

void check_options(const Options& options) {
  if (options.n_components.value_or(1) < 1) {
    throw std::invalid_argument("n_components=" + std::to_string(*options.n_components) +
                                " is out of range; it must be at least 1");
  }
  request_for(options, std::numeric_limits<Index>::max(), "", 0);
  check_ddof(options.ddof);
  check_threads(options.threads);
}

Model fit(const Input& X, const Options& options) {
  const double flops = kMostFlopsPerProduct * X.rows() * X.cols() * std::min(X.rows(), X.cols());
  Team team(thread_count(options.threads, flops), &options.progress);
  return fit_rows(Rows(X, options.weights, team, {"X", &options.feature_names}), options, team);
}

Model fit_columns(const std::vector<DenseView>& columns, const Options& options) {
  Team team(thread_count(options.threads), &options.progress);
  const SideBySide source(columns);
  return fit_rows(Rows(source, options.weights, team, {"X", &options.feature_names}), options,
                  team);
}

Model fit(const Chunking& chunking, const RunPass& run, const Options& options) {
  Team team(thread_count(options.threads), &options.progress);
  const Chunked source(chunking, options.weights, run, team);
  return fit_rows(Rows(source, options.weights, team, {"X", &options.feature_names}), options,
                  team);
}

}  // namespace eigenpca
