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

// The same, and then high is the double nearest to the whole.
inline void move_by(double& high, double& low, double step) {
  add_compensated(high, low, step);
  const double rest = low;
  low = 0;
  add_compensated(high, low, rest);
}

}  // namespace eigenpca
