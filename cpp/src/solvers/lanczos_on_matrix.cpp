// Lanczos on a normal matrix that has been formed.
#include <algorithm>

#include "solvers/lanczos_adapter.hpp"
#include "solvers/routes.hpp"

namespace eigenpca {
namespace {

// What a coarse matrix's rounding does to a pair is known only once its vector is. Until then, it
// is left at most this share of the pair's tolerance.
constexpr double kShareForRounding = 0.75;

}  // namespace

Outcome lanczos_on_matrix(const Job& job, const NormalMatrix& normal,
                          const Precision& copy_precision, double budget, Team& team) {
  const Request& request = job.request;
  const bool is_coarse = normal.precision.is_coarse();
  lanczos::Target target = target_for(request, normal.a.scaling(), budget);
  if (is_coarse) {
    target.wants_next_values = true;
    target.tolerance = [&](double value, double largest) {
      const double tolerance = request.contract.tolerance(value, largest);
      return tolerance - std::min(normal.error, kShareForRounding * tolerance);
    };
  }
  lanczos::Result result =
      lanczos::largest_pairs(operator_of(normal.lower, is_coarse ? 0 : normal.error, copy_precision,
                                         target.first_count, team),
                             target, team);
  const Vector solver_errors = result.errors;
  const Vector next_values = result.next_values;
  const Index size = normal.lower.rows();
  Outcome outcome =
      outcome_of(std::move(result), size, copy_precision, request, normal.a.shared_scaling());
  Spectrum* found = std::get_if<Spectrum>(&outcome);
  if (found == nullptr) return outcome;
  Pairs& pairs = found->pairs;
  pairs.vectors = normal.columns.restore(std::move(pairs.vectors));
  if (is_coarse) {
    const auto harm = normal.harm_by_pairs(pairs.values, pairs.vectors, solver_errors, next_values,
                                           request.contract);
    if (!normal.decides_count(request, pairs.values, pairs.values.size(), harm))
      return Failure{Failure::Reason::undecided};
    if (!(harm.allowances <= 1)) {
      Failure failure{Failure::Reason::too_inexact,
                      normal.n_trusted(pairs.values, request.contract), size};
      failure.is_of_matrix = true;
      return failure;
    }
    found->error_estimate = harm.allowances;
    found->unsure = harm.unsure;
  }
  pairs.vectors =
      normal.components(std::move(pairs.vectors), (pairs.values.array() > 0).count(), team);
  return outcome;
}

}  // namespace eigenpca
