// Mends the small pairs of a normal matrix from the rows. The trusted pairs are the "head" and the
// others the "tail". The tail's vectors V are first freed of the head; then an SVD of M V' gives
// their values without squaring anything.
#include <algorithm>
#include <cmath>

#include "linalg/packed.hpp"
#include "passes/products.hpp"
#include "passes/triangular_factor.hpp"
#include "solvers/routes.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca {
namespace {

// The "leak" is what the head adds to the length of M v for a tail vector v. This much of s1 is
// harmless.
constexpr double kHarmlessLeak = kContractFloor / 10;

// A tail vector t that leans towards a head vector h by K has M'M t = K value(h) h + ..., and the
// product shows K far more finely than the matrix did. Both are turned by it, to stay orthogonal.
void separate_once(const Oriented& m, Pairs& pairs, Index n_head, Team& team) {
  auto head = pairs.vectors.topRows(n_head);
  auto tail = pairs.vectors.bottomRows(pairs.vectors.rows() - n_head);
  Matrix lean = multiply_transposed(normal_product(m, tail, kFloat64, team), head, team);
  lean *= pairs.values.head(n_head).cwiseInverse().asDiagonal();
  const Matrix towards_tail = multiply(lean.transpose(), tail, team);
  tail -= multiply(lean, head, team);
  head += towards_tail;
}

// Returns the leak that is left. The lean starts at error / value, and each separation shrinks it
// by that factor again.
double separate_until_harmless(const Oriented& m, Pairs& pairs, Index n_head, double error,
                               Team& team) {
  if (n_head == 0) return 0;
  const double least = pairs.values[n_head - 1];
  double leak = error / std::sqrt(least);
  while (leak > kHarmlessLeak * std::sqrt(pairs.values[0])) {
    separate_once(m, pairs, n_head, team);
    leak *= error / least;
  }
  return leak;
}

}  // namespace

Outcome refinement(const Job& job, Tridiagonalised decomposed, const ScaledMatrix& a, Team& team) {
  const Contract& contract = job.request.contract;
  const NormalMatrix& normal = decomposed.normal;
  const Oriented m = a.oriented(normal.transposed);
  const Index size = decomposed.size();
  const Index n_head = decomposed.n_trusted;
  // A covariance has the moments of its own pass, which may have given it another unit than `a`
  // has.
  const double to_unit = std::pow(normal.a.scaling().unit / a.scaling().unit, 2);
  const double error = to_unit * normal.error;
  decomposed.normal.lower = {};
  Pairs pairs{to_unit * decomposed.values.head(size), decomposed.eigen->vectors(size)};
  decomposed.eigen.reset();
  pairs.vectors = normal.columns.restore(std::move(pairs.vectors));

  const double leak = separate_until_harmless(m, pairs, n_head, error, team);
  const Matrix tail = pairs.vectors.bottomRows(size - n_head);
  const Pairs singular = right_singular_pairs(triangular_factor(m, &tail, team), team.size());
  pairs.vectors.bottomRows(tail.rows()) = multiply(singular.vectors, tail, team);
  pairs.values.tail(tail.rows()) = singular.values.cwiseAbs2();
  sort_pairs(pairs);  // values on either side of the border may have crossed within their error

  const Vector values = padded(job, pairs.values, normal.columns.width());
  const Index count = job.request.count_among(values, a.trace());
  Matrix vectors = normal.columns.complete(std::move(pairs.vectors), count);
  if (normal.transposed) vectors = components_from_left(a, vectors, n_head, team);
  Spectrum spectrum = spectrum_of(job, a, values, std::move(vectors));
  if (n_head > 0) {
    const double in_head =
        error / contract.tolerance(values[std::min(count, n_head) - 1], values[0]);
    const double in_tail =
        count > n_head ? leak / contract.allowance(values[count - 1], values[0]) : 0;
    spectrum.error_estimate = std::max(in_head, in_tail + spectrum.error_estimate);
  }
  return spectrum;
}

}  // namespace eigenpca
