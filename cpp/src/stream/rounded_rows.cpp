#include "stream/rounded_rows.hpp"

#include <algorithm>
#include <cmath>

#include "passes/pair_errors.hpp"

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

// At worst, later rows lift all the smaller values to this one. It then moves by the norm of the
// random matrix A'R + R'A within that cluster, and by that of R'R.
double RoundedRows::error_of_value(double value, double below) const {
  if (empty()) return 0;
  const double all = std::sqrt(variances.sum()), one = std::sqrt(variances.maxCoeff());
  const double in_cluster = std::sqrt(value) * (all + kDeviations * one) +
                            kEdge * one * std::sqrt(std::min(squares, below));
  const double alone = 2 * kDeviations * one * std::sqrt(value);
  return std::max(in_cluster, alone) +
         std::pow(all + one * (std::sqrt(1.0 * count) + kDeviations), 2);
}

// A value may be off by 2 rtol t, and a residual by rtol sqrt(t_1 t). Both ratios fall as t and t_1
// rise, so they are greatest for the lower bounds.
double RoundedRows::allowances(const LeadingValues& leading, double trace, double others,
                               double rtol) const {
  const auto& [first, last, excess] = leading;
  if (!(last > 0)) return HUGE_VAL;
  double residual = others;
  if (!empty()) {
    const double all = std::sqrt(variances.sum()), one = std::sqrt(variances.maxCoeff());
    residual += one * (std::sqrt(squares) + kDeviations * std::sqrt(first)) +
                std::sqrt(last) * (all + kDeviations * one) + error_of_value(0, 0);
  }
  return std::max((others + error_of_value(last, trace - excess)) / (2 * last),
                  residual / (std::sqrt(first) * std::sqrt(last))) /
         rtol;
}

}  // namespace eigenpca
