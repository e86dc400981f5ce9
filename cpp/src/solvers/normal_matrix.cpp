#include "solvers/normal_matrix.hpp"

#include <algorithm>
#include <cmath>

#include "passes/scatter.hpp"
#include "solvers/check.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {
namespace {

// An estimate is five deviations and more, so a pair with up to this many allowances is often
// right. To measure such pairs costs far less than to form the matrix again, if there is at most
// one for this many columns.
constexpr double kMostIfUnsure = 8;
constexpr Index kColumnsPerUnsure = 16;

NormalMatrix from_scatter(const ScaledMatrix& a, bool transposed, Scatter scatter) {
  // The check multiplies by A'A, and has a cheap pass of its own for sparse rows.
  const bool may_replace_rows = !transposed && !a.rows().is_sparse();
  VaryingColumns columns(scatter.lower);
  Matrix lower = columns.shrunk(std::move(scatter.lower));
  const double error = scatter.error.norm().total();
  const double worst_error = may_replace_rows ? scatter.error.worst_norm() : HUGE_VAL;
  const Precision precision = scatter.error.precision();
  return {a,     transposed,  precision,          std::move(scatter.error),
          error, worst_error, std::move(columns), std::move(lower)};
}

}  // namespace

std::optional<NormalMatrix> NormalMatrix::covariance(const Job& job, const Precision& precision,
                                                     Team& team) {
  Scatter scatter = Scatter::about_mean(job.rows, job.standardisation.center, precision, team);
  if (!scatter.is_finite()) return std::nullopt;
  const ScaledMatrix a(
      job.rows, std::make_shared<const Scaling>(scaling_for(scatter.moments, job.standardisation)));
  const Vector further = a.scaling().centring.factor.cwiseQuotient(scatter.factors);
  scatter.rescale((scatter.error.squares().array() > 0).select(further, 1), team);
  return from_scatter(a, false, std::move(scatter));
}

std::optional<NormalMatrix> NormalMatrix::gram(const Job& job, const ScaledMatrix& a,
                                               const Precision& precision, Team& team) {
  Scatter scatter = Scatter::gram(a.rows(), a.scaling().centring, job.standardisation.center,
                                  a.trace(), precision, team);
  if (!scatter.is_finite()) return std::nullopt;
  return from_scatter(a, true, std::move(scatter));
}

NormalMatrix NormalMatrix::given(const ScaledMatrix& a, Matrix lower, Team& team) {
  const Vector squares = lower.diagonal();
  OuterProducts products{std::move(lower), {{}, squares, {}}};
  Scatter scatter(products, kFloat64);
  scatter.rescale((squares.array() > 0).select(a.scaling().centring.factor, 1), team);
  return from_scatter(a, false, std::move(scatter));
}

Index NormalMatrix::n_trusted(const Eigen::Ref<const Vector>& values,
                              const Contract& contract) const {
  const auto is_trusted = [&](double value) {
    return value > 0 && error <= contract.tolerance(value, values[0]);
  };
  return std::find_if_not(values.begin(), values.end(), is_trusted) - values.begin();
}

NormalMatrix::Harm NormalMatrix::harm_by_norm(const Eigen::Ref<const Vector>& values,
                                              const Contract& contract) const {
  const Index count = values.size();
  return {count > 0 ? error / contract.tolerance(values[count - 1], values[0]) : 0,
          std::sqrt(1.0 * count) * error};
}

// A value's error moves s by a half of it over s. For AA', the component A'u / s has the residual
// A'E u / s, and two components have the product u_i'E u_j / (s_i s_j), which may only be rtol.
NormalMatrix::Harm NormalMatrix::harm_by_pairs(const Eigen::Ref<const Vector>& values,
                                               const ConstMatrixRef& vectors,
                                               const Vector& solver_errors,
                                               const Vector& next_values,
                                               const Contract& contract) const {
  const Harm by_norm = harm_by_norm(values, contract);
  const bool is_coarse = precision.is_coarse() && values[0] > 0;
  const PairErrors errors =
      is_coarse ? rounding.of_pairs(values, vectors, next_values) : PairErrors{};
  Harm harm{0, is_coarse ? std::min(by_norm.in_sum, 2 * errors.values.norm()) : by_norm.in_sum};
  for (Index i = 0; i < values.size() && values[0] > 0; ++i) {
    const double tolerance = contract.tolerance(values[i], values[0]);
    const double own = solver_errors[i];
    double allowances = (own + error) / tolerance;
    if (is_coarse && values[i] > 0) {
      const double by_pair =
          transposed ? (own + std::max(errors.values[i], errors.long_residuals[i])) / tolerance
                     : std::max((own + errors.values[i]) / (2 * tolerance),
                                (own + errors.residuals[i]) /
                                    contract.residual_allowance(values[i], values[0]));
      // Neither has the rounding of the columns' factors, a roundoff of the value itself.
      allowances = std::min(allowances, by_pair) + precision.roundoff * values[i] / tolerance;
      if (!transposed && allowances > 1 && allowances <= kMostIfUnsure &&
          own + errors.beyond_first_order[i] <= kUnmeasuredIfUnsure * 2 * tolerance &&
          static_cast<Index>(harm.unsure.size()) < vectors.cols() / kColumnsPerUnsure) {
        harm.unsure.push_back(i);
        continue;
      }
    }
    harm.allowances = std::max(harm.allowances, allowances);
  }
  return harm;
}

bool NormalMatrix::decides_count(const Request& request, const Vector& values, Index count,
                                 const Harm& harm) const {
  return !precision.is_coarse() ||
         request.is_decided(values, a.trace(), count, harm.in_sum / a.trace());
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
