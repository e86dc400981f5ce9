// The covariance and Gram solvers: the dense eigendecomposition of M'M.
#include <algorithm>
#include <utility>

#include "solvers/routes.hpp"

namespace eigenpca {

Reduced::Reduced(const Job& job, NormalMatrix given, Team& team) : normal(std::move(given)) {
  Matrix lower = std::isfinite(normal.worst_error) ? normal.lower : std::exchange(normal.lower, {});
  eigen = std::make_unique<const SymmetricEigen>(std::move(lower), team.size());
  const Index rank = std::min(eigen->values().size(), job.greatest_rank());
  values = Vector::Zero(normal.columns.width());
  values.head(rank) = eigen->values().head(rank).cwiseMax(0);
  while (trusted < rank && values[trusted] > 0 &&
         normal.error <= job.request.contract.tolerance(values[trusted], values[0])) {
    ++trusted;
  }
}

Spectrum selected(const Job& job, const ScaledMatrix& matrix, bool transposed, const Vector& values,
                  Matrix vectors, Index trusted, Team& team) {
  const Index count = vectors.rows();
  if (transposed) vectors = matrix.components_from_left(vectors, trusted, team);
  Spectrum spectrum{{values.head(count), std::move(vectors)},
                    matrix.shared_scaling(),
                    values.segment(count, job.request.limit - count)};
  spectrum.error_estimate = least_error_estimate(spectrum.pairs.values, job.request.contract);
  return spectrum;
}

Outcome eigensolver(const Job& job, const Reduced& reduced, Team& team) {
  const Request& request = job.request;
  const NormalMatrix& normal = reduced.normal;
  const Vector& values = reduced.values;
  const Index size = reduced.eigen->values().size();
  const Index count = request.count_among(values, normal.matrix.trace());
  if (!normal.decides_count(request, values, count)) return Failure{Failure::Reason::undecided};

  // Past the rank, values are known to be 0. A wide matrix needs no accurate vectors for them: any
  // will do that are orthogonal to the components before.
  const Index rank = normal.matrix.trace() > 0 ? std::min(size, job.greatest_rank()) : 0;
  const Index needed = std::min(count, normal.transposed || rank == 0 ? rank : size);
  const bool knows_discarded = count >= rank || normal.error <= kDiscardedTolerance * values[count];
  if (reduced.trusted < needed || (request.needs_whole_spectrum() && !knows_discarded)) {
    return Failure{Failure::Reason::too_inexact, reduced.trusted};
  }

  Matrix vectors = normal.columns.restore(reduced.eigen->vectors(std::min(count, size)));
  Spectrum spectrum =
      selected(job, normal.matrix, normal.transposed, values,
               normal.columns.complete(std::move(vectors), count), reduced.trusted, team);
  if (!knows_discarded) spectrum.discarded.reset();
  if (needed > 0) {
    const double estimate =
        normal.error / request.contract.tolerance(values[needed - 1], values[0]);
    spectrum.error_estimate = std::max(spectrum.error_estimate, estimate);
  }
  return spectrum;
}

}  // namespace eigenpca
