#include "solvers/covariance_ladder.hpp"

#include <limits>

#include "solvers/cost_model.hpp"
#include "solvers/lanczos_adapter.hpp"

namespace eigenpca {
namespace {

// The reduction to tridiagonal form and back, over the residual of that form's own pairs.
constexpr double kReductionMargin = 16;

}  // namespace

Rung CovarianceLadder::first() {
  return {cost::prefers_lanczos_on_matrix(lower_, request_) ? Route::lanczos_on_matrix
                                                            : Route::eigensolver};
}

std::optional<Rung> CovarianceLadder::after(const Rung& rung, const Failure& /*failure*/) {
  if (rung.route == Route::all_eigenvectors) return std::nullopt;
  return Rung{rung.route == Route::eigensolver ? Route::all_eigenvectors : Route::eigensolver};
}

Outcome CovarianceLadder::attempt(const Rung& rung) {
  if (rung.route == Route::lanczos_on_matrix) return by_lanczos();
  return by_eigensolver(rung.route == Route::all_eigenvectors);
}

Outcome CovarianceLadder::by_lanczos() const {
  const double budget = eigenpairs_cost(lower_.rows(), cost::expected_count(request_));
  const lanczos::Target target = target_for(request_, *scaling_, budget);
  lanczos::Result result = lanczos::largest_pairs(
      operator_of(lower_, 0, kFloat64, target.first_count, team_), target, team_);
  // Lanczos gives a negative value as 0, so only the eigensolver can tell how negative it is.
  if (result.ending == lanczos::Ending::converged && !(result.pairs.values.array() > 0).all()) {
    return Failure{Failure::Reason::too_inexact, (result.pairs.values.array() > 0).count(),
                   lower_.rows()};
  }
  return outcome_of(std::move(result), lower_.rows(), kFloat64, request_, scaling_);
}

Outcome CovarianceLadder::by_eigensolver(bool all_vectors) const {
  const Index size = lower_.rows();
  const SymmetricEigen eigen(lower_, team_);
  const Vector& values = eigen.values();
  const Index count = request_.count_among(values.cwiseMax(0), scaling_->trace());
  if (values[count - 1] < -sloppiness_ * values[0]) {
    throw Indefinite(values[count - 1], (values.array() >= -sloppiness_ * values[0]).count());
  }
  Matrix vectors = all_vectors ? eigen.by_sure_way(count) : eigen.vectors(count);
  return Spectrum{{values.head(count), std::move(vectors)},
                  scaling_,
                  values.tail(size - count).cwiseMax(0),
                  kReductionMargin * SymmetricEigen::roundoffs(size) * kRoundoff<double> /
                      request_.contract.rtol};
}

Verdict CovarianceLadder::verify(const Spectrum& spectrum) {
  const Index size = lower_.rows();
  const auto times = [&](const Matrix& vectors) { return times_symmetric(vectors, lower_); };
  Evidence evidence{times, times, scaling_->trace(), spectrum.pairs.values.size() == size,
                    scaling_->random};
  evidence.is_from_rows = false;
  // Negative values that are not kept leave the others adding up to more than the trace.
  evidence.trace_slack =
      evidence.is_complete ? sloppiness_ * size : std::numeric_limits<double>::max();
  return check(spectrum.pairs, request_.contract, evidence, team_);
}

}  // namespace eigenpca
