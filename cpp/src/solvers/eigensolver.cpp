// The covariance and Gram solvers: the direct eigendecomposition of M'M.
#include <algorithm>

#include "base/tuning.hpp"
#include "solvers/routes.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {
namespace {

// Of the values that are not wanted, this many are told apart from the rest.
constexpr Index kNextValues = 16;
// In allowances: the most that turning vectors back in float32 may add.
constexpr double kMostForTurning = 0.6;
// It must serve this many times as many vectors as are taken out of them.
constexpr Index kCoarsePerFine = 8;

struct Turning {
  Index n_fine;
  double allowances;
};

// A vector's error e, if it lies along pairs from the h-th on, adds e t_h to its residual, e^2 t_h
// to the square of its scores' length, and 2 e to its product with another. The last pair allows
// least.
Turning turning_for(const Eigen::Ref<const Vector>& values, const Contract& contract) {
  constexpr double e = SymmetricEigen::kCoarseError;
  const Index count = values.size();
  const double last = values[count - 1];
  for (Index h = 1; h <= std::min(count / kCoarsePerFine, count - tuning.least_coarse_vectors);
       ++h) {
    const double allowances =
        e * std::max({2 / contract.rtol, values[h] / contract.residual_allowance(last, values[0]),
                      e * values[h] / contract.tolerance(last, values[0])});
    if (allowances <= kMostForTurning) return {h, allowances};
  }
  return {count, 0};
}

}  // namespace

Outcome eigensolver(const Job& job, const Tridiagonalised& decomposed, Team& team) {
  const Request& request = job.request;
  const NormalMatrix& normal = decomposed.normal;
  const Vector& values = decomposed.values;
  const Index size = decomposed.size();
  const Index count = request.count_among(values, normal.a.trace());

  // Past the rank, values are known to be 0. A'A must still give accurate vectors for them. From
  // AA' they are not taken at all: any will do that are orthogonal to the components before.
  const Index rank = normal.a.trace() > 0 ? std::min(size, job.greatest_rank()) : 0;
  const bool takes_null_vectors = !normal.transposed && rank > 0;
  const Index needed = std::min(count, takes_null_vectors ? size : rank);
  const bool knows_discarded = count >= rank || normal.error <= kDiscardedTolerance * values[count];
  Failure too_inexact{Failure::Reason::too_inexact, decomposed.n_trusted, size};
  // A coarse matrix's norm may reject pairs that their own errors would not; those need the
  // vectors.
  const bool is_trusted = decomposed.n_trusted >= needed;
  const bool has_hope =
      is_trusted || (normal.precision.is_coarse() &&
                     normal.rounding.least_of_values() <
                         2 * request.contract.tolerance(values[needed - 1], values[0]));
  NormalMatrix::Harm harm = normal.harm_by_norm(values.head(needed), request.contract);
  const auto is_decided = [&] { return normal.decides_count(request, values, count, harm); };
  if (!has_hope || (request.needs_whole_spectrum() && !knows_discarded)) {
    return is_decided() ? too_inexact : Failure{Failure::Reason::undecided};
  }

  const Index wanted = std::min(count, size);
  const bool has_error_to_spare =
      takes_null_vectors && !normal.precision.is_coarse() && harm.allowances <= 1 - kMostForTurning;
  const Turning turning =
      has_error_to_spare ? turning_for(values.head(wanted), request.contract) : Turning{wanted, 0};
  harm.allowances += turning.allowances;
  Matrix vectors = normal.columns.restore(decomposed.eigen->vectors(wanted, turning.n_fine));
  if (normal.precision.is_coarse() && needed > 0) {
    const Vector next_values =
        needed < size ? Vector(values.segment(needed, std::min(size - needed, kNextValues)))
                      : Vector::Zero(1);
    harm = normal.harm_by_pairs(values.head(needed), vectors.topRows(needed), Vector::Zero(needed),
                                next_values, request.contract);
  }
  if (!is_decided()) return Failure{Failure::Reason::undecided};
  if (!is_trusted && !(harm.allowances <= 1)) return too_inexact;
  vectors = normal.columns.complete(std::move(vectors), count);
  Spectrum spectrum = spectrum_of(
      job, normal.a, values,
      normal.components(std::move(vectors), std::max(decomposed.n_trusted, needed), team));
  if (!knows_discarded) spectrum.discarded.reset();
  spectrum.error_estimate = std::max(spectrum.error_estimate, harm.allowances);
  spectrum.unsure = std::move(harm.unsure);
  return spectrum;
}

}  // namespace eigenpca
