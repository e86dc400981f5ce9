// The quantiles and the random numbers that control limits need. `alpha` is the upper tail's
// probability, in (0, 1), and degrees of freedom need not be whole.
#pragma once

#include "base/random.hpp"

namespace eigenpca {

// A distribution's mean, variance and third central moment.
struct Cumulants {
  double mean = 0;
  double variance = 0;
  double third = 0;
};

double beta_cdf(double x, double a, double b);

double normal_quantile(double alpha);

// Of the shifted and scaled chi-squared distribution with these cumulants (Pearson, 1959).
double pearson_quantile(double alpha, const Cumulants& cumulants);

// Of X / Y for independent chi-squared X and Y with these degrees of freedom.
double chi_squared_ratio_quantile(double alpha, double above, double below);

double draw_chi_squared(double freedom, RandomStream& random);

}  // namespace eigenpca
