#include "lanczos/convergence.hpp"

#include <algorithm>
#include <cmath>

namespace eigenpca::lanczos {
namespace {

// Rounding may take this fraction of a pair's tolerance; the residual needs the rest.
constexpr double kMostRounding = 0.8;
// In roundoffs of the largest value: the error of the orthogonalisation.
constexpr double kBasisRoundoffs = 8;
// The excess of a pair that has not converged is kept within these, so that its logarithm is too.
constexpr double kLeastExcess = 1.01;
constexpr double kGreatestExcess = 1e16;

}  // namespace

Convergence judge(const Vector& values, const Vector& residuals, const Vector& rounding,
                  const Tolerance& tolerance) {
  Convergence found;
  const double largest = std::max(values[0], 0.0);
  for (Index i = 0; i < values.size(); ++i) {
    const double allowed = tolerance(values[i], largest);
    const bool is_next = found.converged == i;
    if (residuals[i] + rounding[i] <= allowed) {
      found.converged += is_next ? 1 : 0;
      continue;
    }
    // A Ritz value rises by up to its residual, and those after it may yet grow far larger.
    found.too_inexact |=
        is_next && rounding[i] > kMostRounding * tolerance(values[i] + residuals[i], largest);
    const double left = std::max(allowed - rounding[i], (1 - kMostRounding) * allowed);
    found.excess =
        std::max({found.excess, kLeastExcess, std::min(residuals[i] / left, kGreatestExcess)});
  }
  return found;
}

// Random errors of size `noise` make vectors of length sqrt(size) noise, and an m x m matrix of
// norm 2 sqrt(m) noise. The greater adds to the residuals; but a residual is allowed sqrt(t1 / t)
// times as much as a value's error.
Vector rounding_of(const Vector& values, const Matrix& vectors, const Operator& matrix,
                   const Recurrence& recurrence) {
  const Eigen::ArrayXd t = values.cwiseMax(0);
  const double largest = t[0];
  if (largest == 0) return Vector::Constant(t.size(), matrix.error.absolute);
  const double own = kBasisRoundoffs + recurrence.roundoffs();
  const double known = matrix.error.absolute + own * kRoundoff<double> * largest;
  const double in_residuals =
      recurrence.noise() * std::sqrt(1.0 * std::max(matrix.cost.size, 4 * recurrence.basis_size()));
  // The noise shows the rest of a coarse basis's rounding.
  const double relative = matrix.error.relative + kBasisRoundoffs * matrix.cost.basis.roundoff;
  Eigen::ArrayXd of_cells =
      Eigen::ArrayXd::Constant(t.size(), matrix.error.of_cells * std::sqrt(largest));
  if (matrix.error.most_of_cells) of_cells = of_cells.min(*matrix.error.most_of_cells * t.sqrt());
  return known + of_cells + relative * t +
         ((t / largest).sqrt() * in_residuals).max(recurrence.spreads(vectors).array());
}

bool may_miss_copies(const Vector& values, const Tolerance& tolerance, Index block) {
  const Index count = values.size();
  for (Index i = 0; i + block < count; ++i) {
    const double allowed = tolerance(values[i], values[0]);
    if (values[i] - values[i + block - 1] <= kCopyTolerances * allowed &&
        values[i] - values[count - 1] > allowed) {
      return true;
    }
  }
  return false;
}

}  // namespace eigenpca::lanczos
