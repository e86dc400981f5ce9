// Whether Ritz pairs are accurate enough, and whether they ever can be. A pair is off by its
// residual, which further steps shrink, plus the rounding of the products, which they do not.
#pragma once

#include <functional>

#include "lanczos/operator.hpp"
#include "lanczos/recurrence.hpp"

namespace eigenpca::lanczos {

// What a pair's residual and rounding may come to together, given its value and the largest.
using Tolerance = std::function<double(double value, double largest)>;

// Values within this many tolerances of each other may be copies of one.
constexpr double kCopyTolerances = 4;

struct Convergence {
  Index converged = 0;       // how many leading pairs are within their tolerance
  double excess = 0;         // the worst residual over what it may be; 0 if all have converged
  bool too_inexact = false;  // rounding alone keeps the next pair from converging
};

// For falling Ritz values, with the residual and the rounding of each.
Convergence judge(const Vector& values, const Vector& residuals, const Vector& rounding,
                  const Tolerance& tolerance);

// The rounding of each Ritz value, given its eigenvector of T.
Vector rounding_of(const Vector& values, const Matrix& vectors, const Operator& matrix,
                   const Recurrence& recurrence);

// A block of b vectors finds at most b copies of an eigenvalue. True if it found that many above
// the last value wanted, so that there may be more.
bool may_miss_copies(const Vector& values, const Tolerance& tolerance, Index block);

}  // namespace eigenpca::lanczos
