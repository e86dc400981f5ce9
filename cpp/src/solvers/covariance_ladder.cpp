#include "solvers/covariance_ladder.hpp"

#include "solvers/cost_model.hpp"
#include "solvers/lanczos_adapter.hpp"

namespace eigenpca {
namespace {

// In roundoffs of the largest value: the error of a dense eigendecomposition.
constexpr double kEigensolverRoundoffs = 128;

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
  if (result.ending == lanczos::Ending::converged) {
    // Lanczos has not seen the smallest value. It is above -m if C + m I has a Cholesky factor.
    Matrix shifted = lower_;
    shifted.diagonal().array() += sloppiness_ * result.pairs.values[0];
    if (!cholesky(shifted, team_.size())) return Failure{Failure::Reason::indefinite};
  }
  return outcome_of(std::move(result), lower_.rows(), kFloat64, request_, scaling_);
}

Outcome CovarianceLadder::by_eigensolver(bool all_vectors) const {
  const Index size = lower_.rows();
  const SymmetricEigen eigen(lower_, team_.size());
  const Vector& values = eigen.values();
  if (values[size - 1] < -sloppiness_ * values[0]) throw Indefinite(values[size - 1]);
  const Index count = request_.count_among(values.cwiseMax(0), scaling_->trace());
  Matrix vectors = eigen.vectors(all_vectors ? size : count);
  vectors.conservativeResize(count, Eigen::NoChange);
  return Spectrum{{values.head(count), std::move(vectors)},
                  scaling_,
                  values.tail(size - count).cwiseMax(0),
                  kEigensolverRoundoffs * kRoundoff<double> / request_.contract.rtol};
}

Verdict CovarianceLadder::verify(const Spectrum& spectrum) {
  const Index size = lower_.rows();
  const auto times = [&](const Matrix& vectors) { return times_symmetric(vectors, lower_); };
  Evidence evidence{times, times, scaling_->trace(), spectrum.pairs.values.size() == size,
                    scaling_->random};
  evidence.is_from_rows = false;
  // Negative values that are not kept leave the others adding up to more than the trace.
  evidence.trace_slack = sloppiness_ * size;
  return check(spectrum.pairs, request_.contract, evidence, team_);
}

}  // namespace eigenpca
