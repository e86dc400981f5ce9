#include "solvers/row_check.hpp"

#include "base/tuning.hpp"
#include "passes/probe.hpp"
#include "passes/products.hpp"

namespace eigenpca {
namespace {

// For more doubted vectors than this, the general pass is the quicker.
constexpr Index kMostProbedVectors = 2 * kProbes;
// Probes in float32 would cast false doubt on values below this fraction of the largest.
constexpr double kLeastForCoarseProbes = 3e-5;

}  // namespace

Verdict check_against_rows(const Job& job, const Spectrum& spectrum, const NormalMatrix* normal,
                           Team& team) {
  const Scaling& scaling = *spectrum.scaling;
  const Vector& values = spectrum.pairs.values;
  const Request& request = job.request;
  const bool replaces_rows = normal != nullptr && &normal->a.scaling() == &scaling &&
                             normal->is_surely_within_tolerance(values, request.contract);
  const bool is_coarse = !replaces_rows && request.allows_float32() &&
                         values[values.size() - 1] > kLeastForCoarseProbes * values[0] &&
                         can_probe_coarsely(job.rows, scaling.centring);
  const auto screen = [&](const Matrix& probes) {
    if (is_coarse) return probe_coarsely(job.rows, scaling.centring, probes, team);
    return replaces_rows ? normal->times(probes)
                         : probe_rows(job.rows, scaling.centring, probes, team);
  };
  const auto settle = [&](const Matrix& vectors) {
    // The probe pass's long sums are far within float32's tolerance, though not always float64's.
    if (request.allows_float32() && vectors.rows() <= kMostProbedVectors) {
      Matrix images = probe_rows(job.rows, scaling.centring, vectors, team);
      if (images.allFinite()) return images;
    }
    return scatter_product(job.rows, scaling.centring, vectors, team);
  };
  const bool is_complete = values.size() >= job.greatest_rank();
  Evidence evidence{std::cref(screen), std::cref(settle), scaling.trace(), is_complete,
                    scaling.random};
  // Two probes would doubt most right pairs of a matrix in 16 bits. Four raise fewer false doubts.
  const bool was_rounded = normal != nullptr && normal->precision == kInt16;
  const bool are_cheap = replaces_rows && values.size() >= tuning.least_coarse_vectors;
  evidence.probes = is_coarse || was_rounded || are_cheap ? kCoarseProbes : kProbes;
  evidence.admitted_error = spectrum.error_estimate;
  evidence.unsure = spectrum.unsure;
  return check(spectrum.pairs, request.contract, evidence, team);
}

}  // namespace eigenpca
