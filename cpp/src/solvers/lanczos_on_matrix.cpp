// Lanczos on a normal matrix that has been formed.
#include "solvers/lanczos_adapter.hpp"
#include "solvers/routes.hpp"

namespace eigenpca {

Outcome lanczos_on_matrix(const Job& job, const NormalMatrix& normal,
                          const Precision& copy_precision, double budget, Team& team) {
  const lanczos::Target target = target_for(job.request, normal.a.scaling(), budget);
  lanczos::Result result = lanczos::largest_pairs(
      operator_of(normal.lower, normal.error, copy_precision, target.first_count, team), target,
      team);
  Outcome outcome = outcome_of(std::move(result), normal.lower.rows(), copy_precision, job.request,
                               normal.a.shared_scaling());
  if (Spectrum* found = std::get_if<Spectrum>(&outcome)) {
    Pairs& pairs = found->pairs;
    if (!normal.decides_count(job.request, pairs.values, pairs.values.size()))
      return Failure{Failure::Reason::undecided};
    pairs.vectors = normal.components(normal.columns.restore(std::move(pairs.vectors)),
                                      (pairs.values.array() > 0).count(), team);
  }
  return outcome;
}

}  // namespace eigenpca
