#include "solvers/lanczos_adapter.hpp"

#include <cmath>

#include "linalg/symmetric_product.hpp"
#include "passes/products.hpp"
#include "solvers/cost_model.hpp"
#include "solvers/normal_matrix.hpp"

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

}  // namespace

lanczos::Operator operator_of(const Job& job, const ScaledMatrix& a, const Precision& precision,
                              Index count, Team& team) {
  const auto times = [oriented = a.oriented(job.is_wide()), precision, &team](const Matrix& block) {
    return normal_product(oriented, block, precision, team);
  };
  const double longest_column = std::sqrt(a.scaling().squares.maxCoeff());
  return {cost::on_rows(job, precision, count),
          times,
          {0, 2 * precision.roundoff * longest_column, kBiasRoundoffs * precision.roundoff,
           job.is_wide() ? std::nullopt
                         : std::optional(2 * precision.roundoff * std::sqrt(a.trace()))}};
}

lanczos::Operator operator_of(const Matrix& lower, double error, const Precision& copy_precision,
                              Index count, Team& team) {
  const Index size = lower.rows();
  // Random factors make the rounding of a coarse copy random too.
  const Vector factors = copy_precision.is_coarse() ? random_factors(size, 1) : Vector::Ones(size);
  const auto times =
      with_real(copy_precision, [&](auto real) -> std::function<Matrix(const Matrix&)> {
        const auto product =
            std::make_shared<const SymmetricProduct<decltype(real)>>(lower, factors, team);
        return [product](const Matrix& block) { return (*product)(block); };
      });
  return {cost::on_matrix(size, copy_precision, count),
          times,
          {error + rounding_of_copy(lower, copy_precision), 0, 0}};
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

Outcome outcome_of(lanczos::Result result, Index size, const Precision& precision,
                   const Request& request, std::shared_ptr<const Scaling> scaling) {
  if (result.ending != lanczos::Ending::converged) {
    return Failure{reason_for(result.ending), result.converged, size, result.bytes,
                   "finding these components"};
  }
  Spectrum spectrum{std::move(result.pairs), std::move(scaling), {}, 0};
  const Vector& values = spectrum.pairs.values;
  if (precision.is_coarse() && !request.is_decided(values, spectrum.scaling->trace(), values.size(),
                                                   kBiasRoundoffs * precision.roundoff)) {
    return Failure{Reason::undecided};
  }
  for (Index i = 0; i < values.size() && values[0] > 0; ++i) {
    const double estimate = result.errors[i] / request.contract.tolerance(values[i], values[0]);
    spectrum.error_estimate = std::max(spectrum.error_estimate, estimate);
  }
  if (values.size() == request.limit || spectrum.scaling->trace() == 0)
    spectrum.discarded = Vector();
  return spectrum;
}

}  // namespace eigenpca
