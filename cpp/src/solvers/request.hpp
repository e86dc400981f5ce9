// What a solver is asked for, and what it gives back. Solvers speak of the eigenvalues of A'A, the
// squares of the singular values, from the largest down.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "eigenpca/options.hpp"
#include "linalg/decompositions.hpp"
#include "rows/scatter.hpp"

namespace eigenpca {

// A singular value below this share of the largest is indistinguishable from 0.
constexpr double kNullShare = 1e-13;
// The discarded values count as known if the error is within this share of the first of them.
constexpr double kRestTolerance = 0.01;
// Up to this min(n, d), the values that are not kept are found as well.
constexpr Index kAlwaysWholeSpectrum = 512;

// The contract's relative tolerance for input whose numbers are this far apart.
inline double tolerance_for(double epsilon) { return epsilon > 1e-9 ? 1e-5 : 1e-9; }

struct Request {
  Index limit = 0;             // min(n, d)
  std::optional<Index> count;  // else the fewest that retain `share` of the trace
  double share = 1;
  double epsilon = 0;  // of the input's type
  double rtol = 0;

  // How many of the values to keep; 0 if they are too few to tell. `margin` is added to the share.
  Index count_among(const Vector& values, double trace, double margin = 0) const {
    if (count) return *count <= values.size() ? *count : 0;
    // Rounding the input moves a share by the first term, and adding up the values by the second.
    // The first never exceeds float32's, which keeps it within the contract's tolerance.
    const double slack = 4 * std::min(epsilon, 2 * kRoundoff<float>) * share * (1 - share) + 1e-13;
    double missing = (share - slack + margin) * trace;
    for (Index i = 0; i < values.size(); ++i) {
      missing -= values[i];
      if (missing <= 0 || i + 1 == limit) return i + 1;
    }
    return 0;
  }

  // The |E| up to which a pair of A'A + E keeps the contract. With s its singular value and
  // allow = rtol s + 1e-13 s1, that is s allow: s moves by |E| / 2s, and the residual is |E|.
  double room(double value, double largest) const {
    const double s = std::sqrt(std::max(value, 0.0));
    const double allow = rtol * s + kNullShare * std::sqrt(std::max(largest, 0.0));
    return allow * std::max(s, allow);
  }

  bool allows_float() const { return rtol > 5e-6; }
  bool needs_whole_spectrum() const { return limit <= kAlwaysWholeSpectrum; }
};

struct Spectrum {
  Pairs pairs;                 // k values, and k x d components
  std::optional<Vector> rest;  // the values not kept, where they are known
  Solver solver = Solver::automatic;
  Precision precision = Precision::float64;
  double error_share = 0;  // the estimated error over what the contract allows
};

}  // namespace eigenpca
