#include "lanczos/lanczos.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lanczos/recurrence.hpp"
#include "lanczos/schedule.hpp"
#include "platform/memory.hpp"

namespace eigenpca::lanczos {
namespace {

// Until a pair has converged the forecast is unsure, and must be within this fraction of the
// budget.
constexpr double kUnsureBudget = 0.7;
// A run without a budget ends here.
constexpr Index kMostSteps = 20000;
// A block that may have missed copies of a value gives way to one this many times as wide.
constexpr Index kWidening = 4;

// One Rayleigh-Ritz test.
struct Test {
  Index step = 0;   // after which it was made; 0 before the first
  Index count = 0;  // of the pairs wanted; 0 if that is not known yet
  Matrix vectors;   // their eigenvectors of T
  Vector errors;
  Convergence state;
  Vector next_values{};
};

// From the values and residuals of the pairs wanted and of at most a block more. A block finds only
// so many copies of a value, so nothing is known past one that may be the last wanted over again.
Vector next_values_of(const Vector& values, const Vector& residuals, Index count,
                      const Tolerance& tolerance) {
  const double last = values[count - 1];
  if (residuals.size() == count) return Vector::Constant(1, last);
  const auto is_resolved = [&](Index i) {
    return residuals[i] < (last - values[i]) / (i + 1 - count) / 2;
  };
  Index end = count + 1;
  if (last - values[count] > kCopyTolerances * tolerance(last, values[0]) && is_resolved(count)) {
    while (end < residuals.size() && is_resolved(end)) ++end;
  }
  return values.segment(count, end - count) + residuals.segment(count, end - count);
}

Test test_of(const Recurrence& recurrence, const SymmetricEigen& projected, const Operator& matrix,
             const Target& target, Index step) {
  const Index count = target.how_many(projected.values());
  if (count == 0) return {step, 0, {}, {}, {}};
  const Vector values = projected.values().head(count);
  const Index more = target.wants_next_values ? matrix.cost.block : 1;
  Matrix vectors = projected.vectors(std::min(count + more, projected.values().size()));
  Vector residuals = recurrence.residuals(vectors);
  Vector next_values = next_values_of(projected.values(), residuals, count, target.tolerance);
  vectors.conservativeResize(count, Eigen::NoChange);
  residuals.conservativeResize(count);
  const Vector rounding = rounding_of(values, vectors, matrix, recurrence);
  const Vector counted = target.locked != nullptr ? Vector::Zero(count) : rounding;
  return {step,
          count,
          std::move(vectors),
          residuals + rounding,
          judge(values, residuals, counted, target.tolerance),
          std::move(next_values)};
}

// The steps that the slowest pair still needs.
double forecast(const Test& test, const Test& earlier, const SymmetricEigen& projected,
                const OperatorCost& cost) {
  const Convergence& state = test.state;
  double gain = gain_from_values(projected.values(), test.count, cost.block);
  if (earlier.step == 0 && 2 * state.converged < test.count) {
    gain = std::min(gain, gain_from_density(projected, test.count, cost.block, cost.size));
  }
  if (earlier.count > 0 && state.converged > 0) {
    gain =
        std::max(gain, std::log(earlier.state.excess / state.excess) / (test.step - earlier.step));
  }
  return std::log(state.excess) / gain;
}

Result ended(Ending ending, const Test& test, double bytes = 0) {
  return {ending, test.state.converged, {}, {}, bytes};
}

Result run(const Operator& matrix, const Target& target, Index block, Team& team) {
  OperatorCost cost = matrix.cost;
  cost.block = block;
  const Index unlocked = cost.size - (target.locked != nullptr ? target.locked->rows() : 0);
  Recurrence recurrence(cost.size, block, target.locked, target.start, team, cost.basis);
  Test test;
  Index planned_count = target.first_count;
  Index capacity = 0;
  Index next_test = steps_to_first_test(cost, planned_count);
  double spent = 0;
  const auto is_full = [&] {
    return recurrence.basis_size() + recurrence.next_block_size() > capacity;
  };
  const auto make_space = [&] {
    const Index needed = std::min(capacity_for(cost, planned_count), unlocked);
    if (needed <= capacity) return true;
    if (!fits_in_memory(bytes_for(cost, planned_count))) return false;
    recurrence.reserve(capacity = needed);
    return true;
  };

  if (!make_space()) return ended(Ending::too_large, test, bytes_for(cost, planned_count));
  for (Index step = 1; step <= kMostSteps; ++step) {
    if (!recurrence.step(matrix.times)) return ended(Ending::overflow, test);
    const Index size = recurrence.basis_size();
    spent += step_cost(cost, size);
    const bool spans_all = recurrence.next_block_size() == 0;
    if (step < next_test && !is_full() && !spans_all) continue;

    const SymmetricEigen projected(recurrence.projected(), team);
    const Vector& values = projected.values();
    const Test earlier = std::exchange(test, test_of(recurrence, projected, matrix, target, step));
    if (test.state.too_inexact) return ended(Ending::too_inexact, test);
    if (test.count > 0 && test.state.converged == test.count) {
      Pairs pairs{values.head(test.count).cwiseMax(0), recurrence.ritz_vectors(test.vectors)};
      return {Ending::converged,      test.count, std::move(pairs),
              std::move(test.errors), 0,          std::move(test.next_values)};
    }
    if (spans_all) break;

    // Whether to go on, for how long, and in how much space.
    const Index count =
        test.count > 0 ? test.count : count_for_sum(values, target.wanted_sum, cost.size);
    const double ahead =
        test.count > 0 ? forecast(test, earlier, projected, cost)
                       : steps_for_count(likely_count_for_sum(values, target.wanted_sum, cost.size),
                                         size, block);
    const double test_cost = eigenpairs_cost(size, test.count);
    const double worthwhile = (test.state.converged > 0 ? 1 : kUnsureBudget) * target.budget;
    spent += test_cost;
    if (spent > target.budget || ahead * step_cost(cost, size) + test_cost > worthwhile) break;
    next_test = step + steps_to_next_test(ahead, test_cost / step_cost(cost, size), size / block);
    planned_count = test.count > 0 ? count : std::max(count, 3 * size / 4);
    if (!make_space()) return ended(Ending::too_large, test, bytes_for(cost, planned_count));
    if (is_full()) {
      // The pairs wanted, and a third of the others.
      const Index wanted = std::max(test.count, target.first_count);
      const Index keep =
          std::min(wanted + (size - wanted) / 3, capacity - recurrence.next_block_size());
      recurrence.restart({values.head(keep), projected.vectors(keep)});
    }
  }
  return ended(Ending::too_slow, test);
}

}  // namespace

Result largest_pairs(const Operator& matrix, const Target& target, Team& team) {
  for (Index block = matrix.cost.block;;) {
    Result result = run(matrix, target, block, team);
    const Vector& values = result.pairs.values;
    if (!may_miss_copies(values, target.tolerance, block)) return result;
    block = std::min(kWidening * block, round_up(values.size(), kernels::kRowMultiple));
  }
}

}  // namespace eigenpca::lanczos
