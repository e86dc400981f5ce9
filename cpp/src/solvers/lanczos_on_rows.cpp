// Lanczos straight on the rows: M'M is never formed, and each step is one pass.
#include "solvers/lanczos_adapter.hpp"
#include "solvers/routes.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {

Outcome lanczos_on_rows(const Job& job, const ScaledMatrix& a, const Precision& precision,
                        double budget, Team& team) {
  const lanczos::Target target = target_for(job.request, a.scaling(), budget);
  lanczos::Result result = lanczos::largest_pairs(
      operator_of(job, a, precision, target.first_count, team), target, team);
  Outcome outcome =
      outcome_of(std::move(result), job.short_side(), precision, job.request, a.shared_scaling());
  if (Spectrum* found = std::get_if<Spectrum>(&outcome); found != nullptr && job.is_wide()) {
    Pairs& pairs = found->pairs;
    pairs.vectors =
        components_from_left(a, pairs.vectors, (pairs.values.array() > 0).count(), team);
  }
  return outcome;
}

}  // namespace eigenpca
