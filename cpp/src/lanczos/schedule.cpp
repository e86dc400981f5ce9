#include "lanczos/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "base/tuning.hpp"

namespace eigenpca::lanczos {
namespace {

// A run needs about this many vectors for each pair, this many steps besides, and this many tests.
constexpr double kVectorsPerPair = 2.6;
constexpr double kExtraSteps = 9;
constexpr double kExtraStepsOnNoise = 55;
constexpr double kTestsPerRun = 1.7;
// Orthonormalising a block, per cell and vector in it.
constexpr double kBlockQrCost = 16;
// An early test is made if it costs less than this fraction of the steps before it.
constexpr double kCheapTest = 0.15;
// Where tests are cheaper than steps, the next comes after this fraction of the forecast.
constexpr double kCautiousForecast = 0.7;
// Convergence speeds up as pairs are found, so it beats Chebyshev's bound by about this factor.
constexpr double kSuperlinear = 1.8;
constexpr double kGreatestGain = 2.5;
// Ritz values under this fraction of the largest may be rounding, and forecast nothing.
constexpr double kNoiseFraction = 1e-7;
// Two ranks that fall on one Ritz value have a gap that is not resolved, and is taken to be this.
constexpr double kLeastGap = 0.005;
// A likely count is at most this many times the least one, in case the values do not fall at all.
constexpr double kMostOverLeast = 4;

double gain_for(double gap) {
  return gap > 0 ? std::min(std::acosh(1 + 2 * gap), kGreatestGain) : 1;
}

}  // namespace

double step_cost(const OperatorCost& cost, Index basis_size) {
  const auto block = static_cast<double>(cost.block);
  const double per_cell =
      4 * kThinProductCost * cost.basis.cost * (basis_size + 2 * block) + kBlockQrCost * block;
  return block * (cost.per_vector + per_cell * cost.size);
}

double run_cost(const OperatorCost& cost, Index count, double flatness) {
  const double steps =
      kVectorsPerPair * count / cost.block + kExtraSteps + kExtraStepsOnNoise * flatness;
  const Index basis_size =
      std::min(capacity_for(cost, count), static_cast<Index>(steps * cost.block));
  return steps * step_cost(cost, basis_size / 2) +
         (kTestsPerRun + flatness) * eigenpairs_cost(basis_size, count);
}

Index capacity_for(const OperatorCost& cost, Index count) {
  const Index least = 2 * count + 4 * cost.block;
  const Index ample = std::max(2 * least, 32 * cost.block);
  const auto affordable =
      static_cast<Index>(tuning.lanczos_basis_bytes / (8 * cost.basis.cost * cost.size));
  return std::min(cost.size, std::clamp(affordable, least, ample));
}

// The basis, with the vectors that a restart keeps; a few blocks; and T with its decomposition.
double bytes_for(const OperatorCost& cost, Index count) {
  const auto capacity = static_cast<double>(capacity_for(cost, count));
  return 8 * (((0.7 + cost.basis.cost) * capacity + 6.0 * cost.block) * cost.size +
              4 * capacity * capacity);
}

// Early where that is cheap, to notice an easy or a flat spectrum; else when it may have converged.
Index steps_to_first_test(const OperatorCost& cost, Index count) {
  const Index early = count + 2 * cost.block;
  const Index late = 5 * count / 2 + 6 * cost.block;
  const double steps = step_cost(cost, early) * early / cost.block;
  return ceil_div(eigenpairs_cost(early, count) < kCheapTest * steps ? early : late, cost.block);
}

// Stopping short costs another test, and overshooting costs steps. The basis at most doubles.
Index steps_to_next_test(double forecast, double test_in_steps, Index basis_blocks) {
  const double hoped = test_in_steps > 1 ? forecast + 0.5 : kCautiousForecast * forecast;
  return static_cast<Index>(std::min(hoped, 2.0 + basis_blocks));
}

double gain_from_values(const Vector& values, Index count, Index block) {
  const Index last = values.size() - 1;
  const double beyond = values[std::min(count - 1 + block, last)];
  return kSuperlinear * gain_for((values[count - 1] - beyond) / (beyond - values[last]));
}

double gain_from_density(const SymmetricEigen& projected, Index count, Index block, Index size) {
  const Index reach = 2 * count + block;
  const Matrix vectors = projected.vectors(std::min(reach, projected.values().size()));
  const double values_per_weight = static_cast<double>(size) / block;
  const auto value_at = [&](Index rank) {
    Index i = 0;
    for (double seen = 0; i + 1 < vectors.rows(); ++i) {
      seen += values_per_weight * vectors.row(i).head(block).squaredNorm();
      if (seen >= rank) break;
    }
    return projected.values()[i];
  };
  const double fall = value_at(count) / value_at(reach);
  return gain_for(std::max(std::pow(fall, 1.0 * block / (reach - count)) - 1, kLeastGap));
}

// The first quarter of the values is about right, and no later one is larger.
Index count_for_sum(const Vector& values, double wanted_sum, Index size) {
  const Index sound = values.size() / 4;
  const double missing = std::max(wanted_sum - values.head(sound).sum(), 0.0);
  const double count =
      values[sound] > kNoiseFraction * values[0] ? sound + missing / values[sound] : 0;
  return static_cast<Index>(std::min(count, static_cast<double>(size)));
}

// If the i-th value falls as 1 / i from the s-th on, those up to the k-th add up to
// s t_s ln(k / s).
Index likely_count_for_sum(const Vector& values, double wanted_sum, Index size) {
  const Index least = count_for_sum(values, wanted_sum, size);
  const double sound = std::floor(values.size() / 4.0) + 1;
  const double likely = sound * std::exp(least / sound - 1);
  return static_cast<Index>(std::min({likely, kMostOverLeast * least, static_cast<double>(size)}));
}

double steps_for_count(Index count, Index basis_size, Index block) {
  return std::max(2.0, (kVectorsPerPair * count - basis_size) / block);
}

}  // namespace eigenpca::lanczos
