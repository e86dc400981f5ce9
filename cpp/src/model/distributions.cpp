#include "model/distributions.hpp"

#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace eigenpca {
namespace {

// Under this skewness, or 20,000 degrees of freedom, the incomplete gamma function converges slowly
// and Cornish and Fisher's expansion is as good.
constexpr double kSlightSkewness = 0.02;
// With this many times more freedom below than above, the ratio is a corrected chi-squared.
constexpr double kLopsided = 1e5;

// The x in [least, most] at which a falling function meets alpha, by bisection.
template <class Tail>
double where_tail_is(double alpha, double least, double most, const Tail& tail) {
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = (least + most) / 2;
    (tail(middle) > alpha ? least : most) = middle;
  }
  return (least + most) / 2;
}

// The same for a positive x of any size.
template <class Tail>
double positive_where_tail_is(double alpha, const Tail& tail) {
  return std::exp(where_tail_is(alpha, -700, 700, [&](double log) { return tail(std::exp(log)); }));
}

// Of a chi-squared variable that is brought to mean 0 and variance 1, and mirrored if the skewness
// is negative. It has 8 / skewness^2 degrees of freedom.
double standardised_quantile(double alpha, double skewness) {
  if (std::abs(skewness) < kSlightSkewness) {
    const double z = normal_quantile(alpha);
    return z + skewness * (z * z - 1) / 6 + skewness * skewness * z * (z * z - 7) / 144;
  }
  const double shape = 4 / (skewness * skewness);
  const double x = skewness > 0
                       ? positive_where_tail_is(
                             alpha, [&](double x) { return Eigen::numext::igammac(shape, x); })
                       : positive_where_tail_is(
                             -alpha, [&](double x) { return -Eigen::numext::igamma(shape, x); });
  return (x - shape) * skewness / 2;
}

// Marsaglia's polar method.
double draw_normal(RandomStream& random) {
  while (true) {
    const double x = 2 * random.uniform() - 1;
    const double y = 2 * random.uniform() - 1;
    const double square = x * x + y * y;
    if (square < 1 && square > 0) return x * std::sqrt(-2 * std::log(square) / square);
  }
}

}  // namespace

double beta_cdf(double x, double a, double b) { return Eigen::numext::betainc(a, b, x); }

double normal_quantile(double alpha) {
  return where_tail_is(alpha, -40, 40, [](double z) { return std::erfc(z / std::sqrt(2.0)) / 2; });
}

double pearson_quantile(double alpha, const Cumulants& cumulants) {
  if (!(cumulants.variance > 0)) return cumulants.mean;
  const double deviation = std::sqrt(cumulants.variance);
  const double skewness = cumulants.third / cumulants.variance / deviation;
  return cumulants.mean + deviation * standardised_quantile(alpha, skewness);
}

// Y / (X + Y) has a beta distribution.
double chi_squared_ratio_quantile(double alpha, double above, double below) {
  if (below > kLopsided * (above + 100)) {
    const double x = pearson_quantile(alpha, {above, 2 * above, 8 * above});
    return x / below * (1 + (x - above + 2) / (2 * below));
  }
  return positive_where_tail_is(
      alpha, [&](double ratio) { return beta_cdf(1 / (1 + ratio), below / 2, above / 2); });
}

// Twice a gamma variable, by Marsaglia and Tsang's method (2000).
double draw_chi_squared(double freedom, RandomStream& random) {
  if (freedom <= 0) return 0;
  if (freedom == 1) return std::pow(draw_normal(random), 2);
  if (freedom < 2) {
    const double shrinkage = std::pow(random.uniform(), 2 / freedom);
    return shrinkage * draw_chi_squared(freedom + 2, random);
  }
  const double d = freedom / 2 - 1.0 / 3;
  while (true) {
    const double z = draw_normal(random);
    const double step = z / std::sqrt(9 * d);
    if (step <= -1) continue;
    const double excess = step * (3 + step * (3 + step));  // (1 + step)^3 - 1
    if (std::log(1 - random.uniform()) < z * z / 2 + d * (3 * std::log1p(step) - excess)) {
      return 2 * d * (1 + excess);
    }
  }
}

}  // namespace eigenpca
