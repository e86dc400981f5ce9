#include "stream/rounded_rows.hpp"

#include <algorithm>
#include <cmath>

#include "passes/pair_errors.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {
namespace {

// If r of the d rows of X are standard normal and the others 0, the norm of X + X' is within
// sqrt(d) + this times sqrt(r). For r = d that is Wigner's 2 sqrt(2 d).
constexpr double kEdge = 1.83;

}  // namespace

void RoundedRows::add(const RoundedRows& other) {
  if (other.empty()) return;
  variances = empty() ? other.variances : variances.cwiseMax(other.variances);
  count += other.count;
  squares += other.squares;
}

// A value t may be off by 2 rtol t, and its residual by rtol sqrt(t_1 t). Both ratios fall as t and
// t_1 rise, so they are greatest for the lower bounds.
double RoundedRows::allowances(const ValueFloors& leading, double trace, double others,
                               double rtol) const {
  if (!(leading.next > 0)) return HUGE_VAL;
  const double all = std::sqrt(variances.sum()), one = std::sqrt(variances.maxCoeff());
  // With the norm of R'R.
  const double for_all = others + std::pow(all + one * (std::sqrt(1.0 * count) + kDeviations), 2);
  // At worst, later rows lift all the smaller values to t. It then moves by the norm of the random
  // matrix A'R + R'A within that cluster, which holds no more of the rounded rows' squares than
  // this.
  const double in_cluster = std::min(squares, trace - leading.excess);
  const auto of_value = [&](double t) {
    const double deviations = kDeviations * one * std::sqrt(t);
    return for_all + deviations +
           std::max(deviations, all * std::sqrt(t) + kEdge * one * std::sqrt(in_cluster));
  };
  const double s1 = std::sqrt(leading.first), s = std::sqrt(leading.last);
  const double of_residual =
      for_all + one * (std::sqrt(squares) + kDeviations * (s1 + s)) + all * s;
  return std::max({of_value(leading.last) / (2 * rtol * leading.last),
                   of_residual / (rtol * s1 * s),
                   of_value(leading.next) / (kDiscardedTolerance * leading.next)});
}

}  // namespace eigenpca
