// The accuracy contract of docs/accuracy.md. With s a singular value and s1 the largest, s may be
// off by its allowance, rtol s + 1e-13 s1, and the residual of its vector may be s1 times that.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/precision.hpp"

namespace eigenpca {

// A singular value below this times the largest is indistinguishable from 0.
constexpr double kContractFloor = 1e-13;
constexpr double kFloat32Epsilon = 2 * kRoundoff<float>;

// rtol, for input whose numbers next to 1 are `epsilon` apart.
inline double rtol_for(double epsilon) { return epsilon > 1e-9 ? 1e-5 : 1e-9; }

// Whether a column's deviation is no more than the rounding of its mean could make it. Dividing by
// such a deviation would turn rounding errors into a feature. float16 counts as float32 here: its
// own epsilon is so large that real measurements vary by less.
inline bool is_nearly_constant(double deviation, double mean, double epsilon) {
  return deviation <= 4 * std::min(epsilon, kFloat32Epsilon) * std::abs(mean);
}

// Its functions take eigenvalues of A'A, the squares of singular values: one, and the largest.
struct Contract {
  double rtol = 0;
  double floor = kContractFloor;

  double allowance(double value, double largest) const {
    return rtol * root(value) + floor * root(largest);
  }

  double residual_allowance(double value, double largest) const {
    return root(largest) * allowance(value, largest);
  }

  // The |E| up to which an eigenpair of A'A + E keeps every clause: s moves by |E| / 2s, or for a
  // tiny s by sqrt(|E|), and the residual is |E|.
  double tolerance(double value, double largest) const {
    const double allowed = allowance(value, largest);
    return allowed * std::max(root(value), allowed);
  }

 private:
  static double root(double value) { return std::sqrt(std::max(value, 0.0)); }
};

}  // namespace eigenpca
