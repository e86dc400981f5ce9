// Lanczos on the rows for values of any size, where the direct routes cost more or do not fit.
//
// For a unit vector q, the product M'(M q) is off by a roundoff of s1 |M q|. Plain Lanczos has
// vectors with |M q| near s1, so it cannot see values under a roundoff of s1^2. But once the large
// pairs are locked and q is orthogonal to them, |M q| is at most the largest singular value left.
// So the spectrum is taken in stages, each a decade of singular values deep.
#include <algorithm>
#include <cmath>

#include "solvers/lanczos_adapter.hpp"
#include "solvers/routes.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {
namespace {

// A stage keeps the singular values down to this fraction of its largest.
constexpr double kStageDepth = 0.1;
// What a stage's vectors may leak into later stages, as a fraction of the contract's floor.
constexpr double kLeak = 0.1;
// So it runs until residuals are this times s1 times its largest singular value.
constexpr double kStageResidual = kLeak * kContractFloor * kStageDepth;

// The next decade of the spectrum, or as much of it as the request still needs.
lanczos::Target stage_target(const Request& request, const Scaling& scaling, const Pairs& found) {
  const auto first_value = [&](double largest) {
    return std::max(found.values.size() > 0 ? found.values[0] : largest, 0.0);
  };
  lanczos::Target target = target_for(request, scaling, HUGE_VAL);
  target.first_count = std::max<Index>(1, target.first_count - found.values.size());
  target.locked = &found.vectors;
  target.start.stir(static_cast<double>(found.values.size()));
  target.how_many = [&, first_value, trace = scaling.trace()](const Vector& values) {
    const Index whole = request.count_among(joined(found.values, values), trace);
    const Index wanted = whole > 0 ? whole - found.values.size() : 0;
    const bool all_null = values[0] <= std::pow(kContractFloor / 2, 2) * first_value(values[0]);
    if (all_null) return wanted;
    const Index in_stage = (values.array() >= kStageDepth * kStageDepth * values[0]).count();
    if (wanted > 0) return std::min(wanted, in_stage);
    return in_stage < values.size() / 2 ? in_stage : 0;
  };
  target.tolerance = [first_value](double, double largest) {
    const double s1 = std::sqrt(first_value(largest));
    return kStageResidual * s1 * std::max(std::sqrt(largest), kContractFloor * s1);
  };
  return target;
}

}  // namespace

Outcome deflation(const Job& job, const ScaledMatrix& a, Team& team) {
  const Request& request = job.request;
  lanczos::Result all{
      lanczos::Ending::converged, 0, {Vector(), Matrix(0, job.short_side())}, {}, 0};
  Pairs& found = all.pairs;
  while (request.count_among(found.values, a.trace()) == 0) {
    const lanczos::Target target = stage_target(request, a.scaling(), found);
    lanczos::Result stage = lanczos::largest_pairs(
        operator_of(job, a, kFloat64, target.first_count, team), target, team);
    if (stage.ending != lanczos::Ending::converged) {
      stage.converged += found.values.size();
      return outcome_of(std::move(stage), job.short_side(), kFloat64, request, nullptr);
    }
    found.values = joined(found.values, stage.pairs.values);
    all.errors = joined(all.errors, stage.errors);
    found.vectors.conservativeResize(found.values.size(), Eigen::NoChange);
    found.vectors.bottomRows(stage.converged) = stage.pairs.vectors;
  }
  Spectrum spectrum = std::get<Spectrum>(
      outcome_of(std::move(all), job.short_side(), kFloat64, request, a.shared_scaling()));
  Pairs& pairs = spectrum.pairs;
  sort_pairs(pairs);
  const double last = pairs.values[pairs.values.size() - 1];
  if (pairs.values[0] > 0) {
    const double leak = kLeak * kContractFloor * std::sqrt(pairs.values[0]);
    spectrum.error_estimate += leak / request.contract.allowance(last, pairs.values[0]) +
                               least_error_estimate(pairs.values, request.contract);
  }
  if (spectrum.error_estimate > 1) return Failure{Failure::Reason::too_inexact};
  if (job.is_wide()) pairs.vectors = components_from_left(a, pairs.vectors, 0, team);
  return spectrum;
}

}  // namespace eigenpca
