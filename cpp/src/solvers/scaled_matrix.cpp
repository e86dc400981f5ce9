#include "solvers/scaled_matrix.hpp"

#include "base/contract.hpp"
#include "input/checks.hpp"

namespace eigenpca {
namespace {

// Smaller deviations give variances that would be refused in the end, and meanwhile a factor times
// a root weight may overflow.
constexpr double kLeastDeviation = 1e-200;

double power_of_two_below(double number) { return std::ldexp(1.0, std::ilogb(number)); }

// A column's deviation; but 1 if it is constant, and its mean's size if only rounding makes it
// vary.
Vector divisors_for(const Moments& moments, const Standardisation& how) {
  const Vector mean = how.removed_mean.size() > 0 ? how.removed_mean : moments.mean.rounded();
  Vector divisors = moments.norms / std::sqrt(how.divisor);
  for (Index j = 0; j < divisors.size(); ++j) {
    if (moments.norms[j] == 0) {
      divisors[j] = 1;
    } else if (is_nearly_constant(divisors[j], mean[j], how.epsilons[j])) {
      divisors[j] = std::abs(mean[j]);
    }
  }
  return divisors;
}

}  // namespace

Scaling scaling_for(const Moments& moments, const Standardisation& standardisation) {
  const auto norms = moments.norms.array();
  const double root = std::sqrt(standardisation.divisor);
  Scaling scaling{moments.centring(), 1, Vector::Ones(norms.size()), {}, RandomStream()};
  Vector& factor = scaling.centring.factor;
  if (!standardisation.treats_columns_alike()) {
    if (standardisation.unit_variance) scaling.divisors = divisors_for(moments, standardisation);
    if (standardisation.feature_weights.size() > 0)
      scaling.divisors.array() /= standardisation.feature_weights.array().sqrt();
    const auto divisors = scaling.divisors.array();
    if (!divisors.allFinite() || !divisors.inverse().allFinite()) refuse_range();
    const double largest = (norms / root / divisors).maxCoeff();
    if (!std::isfinite(largest) ||
        (largest < kLeastDeviation && !standardisation.unit_variance && norms.maxCoeff() > 0))
      refuse_range();
    const double size = largest > 0 ? power_of_two_below(largest) : 1;  // 1 unless none varies
    scaling.unit = root * size;
    factor = (norms > 0).select(divisors.inverse() / scaling.unit, 1);
  } else if (norms.maxCoeff() > 0) {
    scaling.unit = power_of_two_below(norms.maxCoeff());
    factor.setConstant(1 / scaling.unit);
    if (scaling.unit / root < kLeastDeviation) refuse_range();
  }
  if (!factor.allFinite()) refuse_range();
  scaling.squares = (norms * factor.array()).square();
  for (Index j = 0; j < norms.size(); ++j) scaling.random.stir(norms[j]).stir(moments.mean.high[j]);
  return scaling;
}

ScaledMatrix ScaledMatrix::by_moments_pass(const Rows& rows, const Standardisation& standardisation,
                                           const Scaling* guess, Team& team) {
  const bool center = standardisation.center;
  Centring centring = guess_centring(rows, center, Guess::rough);
  if (guess != nullptr && !rows.is_sparse()) centring.shift = guess->centring.shift;
  const ColumnTotals totals = trusted_totals(rows, centring, center, team);
  const Moments moments = moments_from(rows, centring, totals, center);
  return {rows, std::make_shared<const Scaling>(scaling_for(moments, standardisation))};
}

}  // namespace eigenpca
