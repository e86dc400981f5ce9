// The surest route. It squares nothing: M = QR by one pass, and R has M's singular values.
#include "passes/triangular_factor.hpp"
#include "solvers/routes.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {

Outcome svd(const Job& job, const ScaledMatrix& a, Team& team) {
  Pairs singular = right_singular_pairs(triangular_factor(a.oriented(job.is_wide()), nullptr, team),
                                        team.size());
  const Vector values = padded(job, singular.values.cwiseAbs2(), job.short_side());
  Matrix& vectors = singular.vectors;
  vectors.conservativeResize(job.request.count_among(values, a.trace()), Eigen::NoChange);
  return spectrum_of(
      job, a, values,
      job.is_wide() ? components_from_left(a, vectors, 0, team) : std::move(vectors));
}

}  // namespace eigenpca
