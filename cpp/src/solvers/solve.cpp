#include "solvers/solve.hpp"

#include <algorithm>
#include <cmath>

#include "platform/memory.hpp"
#include "solvers/cost_model.hpp"
#include "solvers/row_ladder.hpp"

namespace eigenpca {
namespace {

Solution climbed(const Job& job, Solver named, Team& team) {
  RowLadder ladder(job, named, team);
  return climb(ladder);
}

// A small matrix is promised its discarded values, and Lanczos does not find them. So where that
// was named for one, a second fit by the usual routes supplies them.
void add_discarded(const Job& job, Solution& solution, Team& team) {
  Spectrum& spectrum = solution.spectrum;
  Request same_count = job.request;
  same_count.count = spectrum.pairs.values.size();
  Solution second = climbed({job.rows, job.standardisation, same_count}, Solver::automatic, team);
  if (second.spectrum.discarded) {
    spectrum.discarded = *second.spectrum.discarded *
                         std::pow(second.spectrum.scaling->unit / spectrum.scaling->unit, 2);
  }
  second.report.attempts.back().outcome = "gave the discarded variances";
  for (Attempt& attempt : second.report.attempts)
    solution.report.attempts.push_back(std::move(attempt));
}

}  // namespace

Solution solve(const Job& job, Solver named, Team& team) try {
  Solution solution = climbed(job, named, team);
  if (named == Solver::krylov && job.request.needs_whole_spectrum() &&
      job.can_form(job.is_wide()) && !solution.spectrum.discarded) {
    add_discarded(job, solution, team);
  }
  return solution;
} catch (const TooLarge&) {
  throw;
} catch (const std::bad_alloc&) {
  const double direct = cost::direct_bytes(job);
  refuse_size(fits_in_memory(direct) ? direct : std::min(direct, cost::lanczos_bytes(job)),
              job.description() + " ran out of memory: besides its threads' buffers, it",
              "use fewer threads, or ask for fewer components");
}

}  // namespace eigenpca
