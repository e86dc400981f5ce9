#include "stream/batch_check.hpp"

#include <functional>

#include "passes/probe.hpp"

namespace eigenpca {
namespace {

// In roundoffs for each column: what factoring the scatter and multiplying by it may add.
constexpr double kRoundoffsPerColumn = 64;

// What gives the scatter a unit diagonal, the form in which its error is bounded.
Vector unit_factors(const Matrix& lower) {
  return (lower.diagonal().array() > 0).select(lower.diagonal().cwiseSqrt().cwiseInverse(), 0);
}

// With C the scatter in that form, compares R C and times(R). A random probe shows an error that is
// spread out. A bias is largest where C is, so the other probe is C times the first.
bool matches(const Matrix& lower, const ErrorBound& error, const Vector& factors,
             const std::function<Matrix(const Matrix&)>& times) {
  const auto scaled = factors.asDiagonal();
  const auto times_scatter = [&](const Matrix& vectors) -> Matrix {
    return times_symmetric(vectors * scaled, lower) * scaled;
  };
  RandomStream random;
  Matrix probes = random_matrix(kProbes, lower.rows(), random.stir(lower.trace()));
  probes.row(1) = times_scatter(probes.topRows(1));
  const double bound = (error.total().array() * factors.array() * factors.array()).maxCoeff() +
                       kRoundoffsPerColumn * kRoundoff<double> * lower.rows();
  const Vector misses = (times(probes) - times_scatter(probes)).rowwise().norm();
  return (misses.array() <= 2 * bound * probes.rowwise().norm().array()).all();
}

}  // namespace

bool matches_rows(const Addend& addend, const Rows& rows, Centring centring, Team& team) {
  const Vector factors = unit_factors(addend.lower);
  centring.factor = (factors.array() > 0).select(factors, 1);
  return matches(addend.lower, addend.error, factors,
                 [&](const Matrix& probes) { return probe_rows(rows, centring, probes, team); });
}

bool matches_root(const Matrix& lower, const ErrorBound& error, const Matrix& root) {
  const Vector factors = unit_factors(lower);
  return matches(lower, error, factors, [&](const Matrix& probes) {
    Matrix images(kProbes, lower.rows());
    for (Index p = 0; p < kProbes; ++p) {
      const Vector scores = root * factors.cwiseProduct(probes.row(p).transpose());
      images.row(p) = factors.cwiseProduct(root.transpose() * scores);
    }
    return images;
  });
}

}  // namespace eigenpca
