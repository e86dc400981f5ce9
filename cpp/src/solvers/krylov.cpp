// Lanczos straight on the rows: M'M is never formed, and each step is one pass.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "rows/products.hpp"
#include "solvers/solvers.hpp"

namespace eigenpca {
namespace {

// A stage of deflation keeps the singular values down to this share of its largest.
constexpr double kStageDepth = 0.1;
// It runs until residuals are this times s1 times its largest singular value, the level of the
// products' own errors. What it keeps then leaks a tenth of the contract's floor into later stages.
constexpr double kStageResidual = kNullShare * kStageDepth / 10;

template <class T>
Operator on_rows(const Problem& problem, Index count) {
  const auto times = [&problem](const Matrix& block) {
    return normal_product<T>(problem.oriented(problem.is_wide()), block, problem.team);
  };
  const Precision precision = std::is_same_v<T, float> ? Precision::float32 : Precision::float64;
  return {cost::on_rows(problem, precision, count), times, 0,
          2 * kRoundoff<T> * std::sqrt(problem.standard().squares.maxCoeff())};
}

Spectrum spectrum_of(const Problem& problem, Pairs pairs, Index trusted, Precision precision,
                     double error_share) {
  if (problem.is_wide()) pairs.vectors = components_from_left(problem, pairs.vectors, trusted);
  Spectrum found{std::move(pairs), {}, Solver::krylov, precision, error_share};
  if (found.pairs.values.size() == problem.request.limit || problem.trace() == 0) {
    found.rest = Vector();
  }
  return found;
}

Vector joined(const Vector& first, const Vector& second) {
  Vector both(first.size() + second.size());
  both << first, second;
  return both;
}

// The next decade of the spectrum, or as much of it as the request still needs.
Goal stage_goal(const Problem& problem, const Pairs& found) {
  const Request& request = problem.request;
  const auto first_value = [&](double largest) {
    return std::max(found.values.size() > 0 ? found.values[0] : largest, 0.0);
  };
  Goal goal = goal_for(request, problem.trace(), std::numeric_limits<double>::infinity());
  goal.expected_count = std::max<Index>(1, goal.expected_count - found.values.size());
  goal.locked = &found.vectors;
  goal.count = [&, first_value](const Vector& values) {
    const Index whole = request.count_among(joined(found.values, values), problem.trace());
    const Index wanted = whole > 0 ? whole - found.values.size() : 0;
    const bool all_null = values[0] <= std::pow(kNullShare / 2, 2) * first_value(values[0]);
    if (all_null) return wanted;
    const Index in_stage = (values.array() >= kStageDepth * kStageDepth * values[0]).count();
    if (wanted > 0) return std::min(wanted, in_stage);
    return in_stage < values.size() / 2 ? in_stage : 0;
  };
  goal.room = [first_value](double, double largest) {
    const double s1 = std::sqrt(first_value(largest));
    return kStageResidual * s1 * std::max(std::sqrt(largest), kNullShare * s1);
  };
  return goal;
}

}  // namespace

KrylovResult solve_krylov(Problem& problem, Precision precision, double budget) {
  problem.measure();
  const Goal goal = goal_for(problem.request, problem.trace(), budget);
  const bool single = precision == Precision::float32;
  Ritz ritz = lanczos(single ? on_rows<float>(problem, goal.expected_count)
                             : on_rows<double>(problem, goal.expected_count),
                      goal, problem.team);
  if (ritz.ending != Ending::converged) return {ritz.ending, {}};
  const Index trusted = (ritz.pairs.values.array() > 0).count();
  return {ritz.ending, spectrum_of(problem, std::move(ritz.pairs), trusted,
                                   single ? precision : Precision::float64, ritz.error_share)};
}

// The product with a vector orthogonal to the pairs found so far has errors in proportion to s1
// times the largest singular value left, not to s1 squared. So each stage sees a decade further.
Spectrum solve_deflated(Problem& problem) {
  problem.measure();
  Pairs found{Vector(), Matrix(0, problem.short_side())};
  while (problem.request.count_among(found.values, problem.trace()) == 0) {
    const Goal goal = stage_goal(problem, found);
    const Ritz ritz = lanczos(on_rows<double>(problem, goal.expected_count), goal, problem.team);
    if (ritz.ending != Ending::converged) {
      throw std::runtime_error(
          "the Krylov solver did not converge, and no other route fits in memory; n_components=" +
          std::to_string(found.values.size() + ritz.good) + " could be given");
    }
    const Index known = found.values.size();
    found.values =
        joined(found.values, known > 0 ? ritz.pairs.values.cwiseMin(found.values[known - 1]).eval()
                                       : ritz.pairs.values);
    found.vectors.conservativeResize(found.values.size(), Eigen::NoChange);
    found.vectors.bottomRows(ritz.good) = ritz.pairs.vectors;
  }
  const double share = kStageResidual / (kNullShare * kStageDepth);
  return spectrum_of(problem, std::move(found), 0, Precision::float64, share);
}

}  // namespace eigenpca
