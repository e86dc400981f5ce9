#include "solvers/normal_matrix.hpp"

#include "passes/scatter.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {
namespace {

NormalMatrix from_scatter(const ScaledMatrix& a, bool transposed, const Precision& precision,
                          Scatter scatter) {
  // The check multiplies by A'A, and has a cheap pass of its own for sparse rows.
  const bool may_replace_rows = !transposed && !a.rows().is_sparse();
  VaryingColumns columns(scatter.lower);
  Matrix lower = columns.shrunk(std::move(scatter.lower));
  return {a,
          transposed,
          precision,
          scatter.error().total(),
          may_replace_rows ? scatter.worst_error() : HUGE_VAL,
          std::move(columns),
          std::move(lower)};
}

}  // namespace

std::optional<NormalMatrix> NormalMatrix::covariance(const Job& job, const Precision& precision,
                                                     Team& team) {
  Scatter scatter = Scatter::about_mean(job.rows, job.standardisation.center, precision, team);
  if (!scatter.is_finite()) return std::nullopt;
  const ScaledMatrix a(
      job.rows, std::make_shared<const Scaling>(scaling_for(scatter.moments, job.standardisation)));
  const Vector further = a.scaling().centring.factor.cwiseQuotient(scatter.factors);
  scatter.rescale((scatter.squares().array() > 0).select(further, 1));
  return from_scatter(a, false, precision, std::move(scatter));
}

std::optional<NormalMatrix> NormalMatrix::gram(const ScaledMatrix& a, const Precision& precision,
                                               Team& team) {
  Scatter scatter = Scatter::of(a.oriented(true), precision, team);
  if (!scatter.is_finite()) return std::nullopt;
  return from_scatter(a, true, precision, std::move(scatter));
}

bool NormalMatrix::decides_count(const Request& request, const Vector& values, Index count) const {
  return !precision.is_coarse() ||
         request.is_decided(values, a.trace(), count, std::sqrt(1.0 * count) * error / a.trace());
}

Matrix NormalMatrix::components(Matrix vectors, Index n_orthogonal, Team& team) const {
  return transposed ? components_from_left(a, vectors, n_orthogonal, team) : std::move(vectors);
}

// Columns that are 0 are exact eigenvectors, so the last value that counts is the last one of
// `lower`.
bool NormalMatrix::is_surely_within_tolerance(const Vector& values,
                                              const Contract& contract) const {
  const Index last = std::min(values.size(), lower.rows()) - 1;
  return last >= 0 && worst_error <= contract.tolerance(values[last], values[0]);
}

Matrix NormalMatrix::times(const Matrix& vectors) const {
  return columns.restore(times_symmetric(columns.varying_part(vectors), lower));
}

double rounding_of_copy(const Matrix& lower, const Precision& copy_precision) {
  if (!copy_precision.is_coarse()) return 0;
  return copy_precision.roundoff * std::sqrt(squared_row_lengths(lower).maxCoeff());
}

}  // namespace eigenpca
