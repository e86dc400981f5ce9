// Sums held in two parts, so that their error does not grow with the number of terms. A plain
// running sum of m equal terms rounds the same way each time, and is off by up to m / 3 roundoffs.
#pragma once

#include <utility>

#include "base/span.hpp"

namespace eigenpca {

// high + low += term, where low takes exactly what the rounding of high drops (Knuth's two-sum).
// A Number is a double, or a short array of them.
template <class Number, class Term>
void add_compensated(Number& high, Number& low, const Term& given) {
  const Number term = given;
  const Number sum = high + term;
  const Number taken = sum - high;
  low += (high - (sum - taken)) + (term - taken);
  high = sum;
}

// Moves running sums into `carried` without error: they keep only what that cannot hold.
inline void carry(double* __restrict running, double* __restrict carried, Index count) {
  for (Index i = 0; i < count; ++i) {
    add_compensated(carried[i], running[i], std::exchange(running[i], 0));
  }
}

}  // namespace eigenpca
