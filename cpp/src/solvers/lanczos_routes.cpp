// Lanczos straight on the rows, and on a normal matrix that has been formed.
#include <cmath>

#include "linalg/packed.hpp"
#include "passes/products.hpp"
#include "solvers/cost_model.hpp"
#include "solvers/routes.hpp"

namespace eigenpca {
namespace {

using Reason = Failure::Reason;

// In roundoffs: the bias of a pass's running sums, of 64 to 96 terms each, where those are equal.
constexpr double kBiasRoundoffs = 24;

Reason reason_for(lanczos::Ending ending) {
  if (ending == lanczos::Ending::too_inexact) return Reason::too_inexact;
  if (ending == lanczos::Ending::overflow) return Reason::overflow;
  return ending == lanczos::Ending::too_large ? Reason::too_large : Reason::too_slow;
}

Index positive_count(const Vector& values) { return (values.array() > 0).count(); }

}  // namespace

lanczos::Operator operator_of(const Job& job, const ScaledMatrix& matrix,
                              const Precision& precision, Index count, Team& team) {
  const auto times = [oriented = matrix.oriented(job.is_wide()), precision,
                      &team](const Matrix& block) {
    return normal_product(oriented, block, precision, team);
  };
  const double longest_column = std::sqrt(matrix.scaling().squares.maxCoeff());
  return {cost::on_rows(job, precision, count),
          times,
          {0, 2 * precision.roundoff * longest_column, kBiasRoundoffs * precision.roundoff}};
}

// A coarse copy is taken of F S F, with random factors F. Its rounding is then a random matrix,
// whose norm is within a roundoff of the length of S's longest row.
double rounding_of_copy(const Matrix& lower, const Precision& copy) {
  return copy.is_coarse() ? copy.roundoff * std::sqrt(squared_row_lengths(lower).maxCoeff()) : 0;
}

lanczos::Operator operator_of(const Matrix& lower, double error, const Precision& copy, Index count,
                              Team& team) {
  const Index size = lower.rows();
  const Vector factors = copy.is_coarse() ? random_factors(size, 1) : Vector::Ones(size);
  const auto times = with_real(copy, [&](auto real) -> std::function<Matrix(const Matrix&)> {
    using T = decltype(real);
    const auto packed = std::make_shared<const Packed<T>>(pack_symmetric<T>(lower, factors, team));
    return [packed, undo = Vector(factors.cwiseInverse()), &team](const Matrix& block) {
      Matrix result = Matrix::Zero(block.rows(), block.cols());
      const auto left = Packed<T>::of(block * undo.asDiagonal());
      run(product(left.at(), packed->at(), block.cols(), result), team);
      result *= undo.asDiagonal();
      return result;
    };
  });
  return {cost::on_matrix(size, copy, count), times, {error + rounding_of_copy(lower, copy), 0, 0}};
}

lanczos::Target target_for(const Request& request, const Scaling& scaling, double budget) {
  const double trace = scaling.trace();
  return {[=](const Vector& values) { return request.count_among(values, trace); },
          [=](double value, double largest) { return request.contract.tolerance(value, largest); },
          scaling.random,
          cost::first_count(request),
          request.count ? 0 : request.share * trace,
          budget};
}

Outcome outcome_of(lanczos::Result result, const Request& request,
                   std::shared_ptr<const Scaling> scaling) {
  if (result.ending != lanczos::Ending::converged) {
    return Failure{reason_for(result.ending), result.converged, result.bytes,
                   "finding these components"};
  }
  Spectrum spectrum{std::move(result.pairs), std::move(scaling), {}, 0};
  const Vector& values = spectrum.pairs.values;
  for (Index i = 0; i < values.size() && values[0] > 0; ++i) {
    const double estimate = result.errors[i] / request.contract.tolerance(values[i], values[0]);
    spectrum.error_estimate = std::max(spectrum.error_estimate, estimate);
  }
  if (values.size() == request.limit || spectrum.scaling->trace() == 0)
    spectrum.discarded = Vector();
  return spectrum;
}

Outcome lanczos_on_rows(const Job& job, const ScaledMatrix& matrix, const Precision& precision,
                        double budget, Team& team) {
  const lanczos::Target target = target_for(job.request, matrix.scaling(), budget);
  const lanczos::Operator rows = operator_of(job, matrix, precision, target.expected_count, team);
  Outcome outcome =
      outcome_of(lanczos::largest_pairs(rows, target, team), job.request, matrix.shared_scaling());
  if (Spectrum* found = std::get_if<Spectrum>(&outcome); found != nullptr && job.is_wide()) {
    Pairs& pairs = found->pairs;
    pairs.vectors = matrix.components_from_left(pairs.vectors, positive_count(pairs.values), team);
  }
  return outcome;
}

Outcome lanczos_on_matrix(const Job& job, const NormalMatrix& normal, const Precision& copy,
                          double budget, Team& team) {
  const lanczos::Target target = target_for(job.request, normal.matrix.scaling(), budget);
  lanczos::Result result = lanczos::largest_pairs(
      operator_of(normal.lower, normal.error, copy, target.expected_count, team), target, team);
  Outcome outcome = outcome_of(std::move(result), job.request, normal.matrix.shared_scaling());
  if (Spectrum* found = std::get_if<Spectrum>(&outcome)) {
    Pairs& pairs = found->pairs;
    if (!normal.decides_count(job.request, pairs.values, pairs.values.size()))
      return Failure{Reason::undecided};
    pairs.vectors = normal.components(normal.columns.restore(std::move(pairs.vectors)),
                                      positive_count(pairs.values), team);
  }
  return outcome;
}

}  // namespace eigenpca
