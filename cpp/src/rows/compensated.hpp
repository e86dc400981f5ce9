// Sums held in two parts, so that their error does not grow with the number of terms.
#pragma once

namespace eigenpca {

// high + low += term, where low takes exactly what the rounding of high drops (Knuth's two-sum).
inline void add_compensated(double& high, double& low, double term) {
  const double sum = high + term;
  const double taken = sum - high;
  low += (high - (sum - taken)) + (term - taken);
  high = sum;
}

}  // namespace eigenpca
