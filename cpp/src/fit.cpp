// Fitting rows in memory: check, solve, build the model.
#include "eigenpca/fit.hpp"

#include <limits>
#include <stdexcept>

#include "linalg/threads.hpp"
#include "model/build.hpp"
#include "model/checks.hpp"
#include "solvers/solvers.hpp"

namespace eigenpca {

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
  Team team(thread_count(options.threads), &options.progress);
  const Rows rows(X, options.weights, team, {"X", &options.feature_names});
  const double divisor =
      checked_divisor(rows.count(), rows.total_weight(), rows.is_weighted(), options.ddof);
  check_has_columns(rows.cols());
  check_names(options.feature_names, rows.cols());
  const Request request =
      request_for_rows(options, rows.counted(), rows.cols(), epsilon_of(rows.type()));

  Problem problem(rows, request, options.center, options.scale, divisor, team);
  Spectrum spectrum = solve(problem, options.solver);
  team.finish();
  const Standard& standard = problem.standard();
  return build_model(std::move(spectrum), standard, standard.frame.shift.rounded(),
                     {rows.count(), rows.total_weight(), options.ddof, options.center,
                      options.whiten, request.epsilon, options.feature_names},
                     team.passes());
}

}  // namespace eigenpca
