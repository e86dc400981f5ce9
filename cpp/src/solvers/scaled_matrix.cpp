#include "solvers/scaled_matrix.hpp"

#include "base/contract.hpp"
#include "input/checks.hpp"

namespace eigenpca {
namespace {

// Smaller deviations give variances that would be refused in the end, and meanwhile a factor times
// a root weight may overflow.
constexpr double kLeastDeviation = 1e-200;

double power_of_two_below(double number) { return std::ldexp(1.0, std::ilogb(number)); }

// The length that each column is divided by: its own, 0 if it is constant, and that of its mean
// repeated in every row if only rounding makes it vary.
Vector dividing_lengths(const Moments& moments, const Standardisation& how) {
  const Vector mean = how.removed_mean.size() > 0 ? how.removed_mean : moments.mean.rounded();
  const double root = std::sqrt(how.divisor);
  Vector lengths = moments.norms;
  for (Index j = 0; j < lengths.size(); ++j) {
    if (lengths[j] > 0 && is_nearly_constant(lengths[j] / root, mean[j], how.epsilons[j])) {
      lengths[j] = std::abs(mean[j]) * root;
    }
  }
  return lengths;
}

}  // namespace

Scaling scaling_for(const Moments& moments, const Standardisation& standardisation) {
  const auto norms = moments.norms.array();
  const double root = std::sqrt(standardisation.divisor);
  Scaling scaling{moments.centring(), 1, Vector::Ones(norms.size()), {}, RandomStream()};
  Vector& factor = scaling.centring.factor;
  if (standardisation.unit_variance) {
    const Eigen::ArrayXd lengths = dividing_lengths(moments, standardisation);
    scaling.divisors = (lengths > 0).select(lengths / root, 1);
    if (!scaling.divisors.allFinite() || !scaling.divisors.cwiseInverse().allFinite())
      refuse_range();
    const double longest = (lengths > 0).select(norms / lengths, 0).maxCoeff();
    const double size = longest > 0 ? power_of_two_below(longest) : 1;  // 1 unless none varies
    scaling.unit = root * size;
    factor = (lengths > 0).select((lengths * size).inverse(), 1);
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
  Centring centring = guess_centring(rows, center);
  if (guess != nullptr && !rows.is_sparse()) centring.shift = guess->centring.shift;
  const ColumnTotals totals = trusted_totals(rows, centring, center, team);
  const Moments moments = moments_from(rows, centring, totals, center);
  return {rows, std::make_shared<const Scaling>(scaling_for(moments, standardisation))};
}

}  // namespace eigenpca
