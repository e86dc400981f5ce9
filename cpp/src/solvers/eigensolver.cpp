// The covariance and Gram solvers: the direct eigendecomposition of M'M.
#include <algorithm>

#include "solvers/routes.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {

Outcome eigensolver(const Job& job, const Tridiagonalised& decomposed, Team& team) {
  const Request& request = job.request;
  const NormalMatrix& normal = decomposed.normal;
  const Vector& values = decomposed.values;
  const Index size = decomposed.size();
  const Index count = request.count_among(values, normal.a.trace());
  if (!normal.decides_count(request, values, count)) return Failure{Failure::Reason::undecided};

  // Past the rank, values are known to be 0. A'A must still give accurate vectors for them. From
  // AA' they are not taken at all: any will do that are orthogonal to the components before.
  const Index rank = normal.a.trace() > 0 ? std::min(size, job.greatest_rank()) : 0;
  const bool takes_null_vectors = !normal.transposed && rank > 0;
  const Index needed = std::min(count, takes_null_vectors ? size : rank);
  const bool knows_discarded = count >= rank || normal.error <= kDiscardedTolerance * values[count];
  if (decomposed.n_trusted < needed || (request.needs_whole_spectrum() && !knows_discarded)) {
    return Failure{Failure::Reason::too_inexact, decomposed.n_trusted, size};
  }

  Matrix vectors = normal.columns.restore(decomposed.eigen->vectors(std::min(count, size)));
  vectors = normal.columns.complete(std::move(vectors), count);
  Spectrum spectrum = spectrum_of(
      job, normal.a, values, normal.components(std::move(vectors), decomposed.n_trusted, team));
  if (!knows_discarded) spectrum.discarded.reset();
  if (needed > 0) {
    const double estimate =
        normal.error / request.contract.tolerance(values[needed - 1], values[0]);
    spectrum.error_estimate = std::max(spectrum.error_estimate, estimate);
  }
  return spectrum;
}

}  // namespace eigenpca
