// The routes that square nothing: they take singular values from a triangular factor of the rows.
#include <algorithm>
#include <cmath>

#include "linalg/packed.hpp"
#include "passes/products.hpp"
#include "passes/triangular_factor.hpp"
#include "solvers/routes.hpp"

namespace eigenpca {
namespace {

// In roundoffs of the largest singular value: the error of centring, Householder QR and the SVD.
constexpr double kSquareRootRoundoffs = 128;
// What a large component may add to the length of a small one, as a fraction of s1.
constexpr double kHarmlessLeak = kContractFloor / 10;

// The eigenpairs of V M'M V', or of M'M without V.
Pairs pairs_by_svd(const Oriented& matrix, const Matrix* vectors, Team& team) {
  Pairs pairs = right_singular_pairs(triangular_factor(matrix, vectors, team), team.size());
  pairs.values = pairs.values.cwiseAbs2();
  return pairs;
}

// A small vector t that leans towards a large one h by K has M'M t = K value(h) h + ..., and the
// product shows K far more finely than the matrix did. Both are turned by it, to stay orthogonal.
void separate(const Oriented& matrix, Pairs& pairs, Index trusted, Team& team) {
  auto head = pairs.vectors.topRows(trusted);
  auto tail = pairs.vectors.bottomRows(pairs.vectors.rows() - trusted);
  Matrix lean = multiply_transposed(normal_product(matrix, tail, kFloat64, team), head, team);
  lean *= pairs.values.head(trusted).cwiseInverse().asDiagonal();
  const Matrix towards_tail = multiply(lean.transpose(), tail, team);
  tail -= multiply(lean, head, team);
  head += towards_tail;
}

// Separates until the leak is harmless, and returns what is left of it. The lean starts at
// error / value, and each separation shrinks it by that factor again.
double separated(const Oriented& matrix, Pairs& pairs, Index trusted, double error, Team& team) {
  if (trusted == 0) return 0;
  const double least = pairs.values[trusted - 1];
  double leak = error / std::sqrt(least);
  while (leak > kHarmlessLeak * std::sqrt(pairs.values[0])) {
    separate(matrix, pairs, trusted, team);
    leak *= error / least;
  }
  return leak;
}

Vector padded(const Vector& values, Index rank, Index size) {
  Vector all = Vector::Zero(size);
  all.head(std::min(rank, values.size())) = values.head(std::min(rank, values.size()));
  return all;
}

}  // namespace

double least_error_estimate(const Vector& values, const Contract& contract) {
  if (values[0] <= 0) return 0;
  return kSquareRootRoundoffs * kRoundoff<double> * std::sqrt(values[0]) /
         contract.allowance(values[values.size() - 1], values[0]);
}

Outcome refinement(const Job& job, Reduced reduced, const ScaledMatrix& exact, Team& team) {
  const Contract& contract = job.request.contract;
  const NormalMatrix& normal = reduced.normal;
  const Oriented matrix = exact.oriented(normal.transposed);
  const Index size = reduced.eigen->values().size();
  const Index trusted = reduced.trusted;
  // The moments that rode along with the normal matrix may have given it another unit.
  const double to_exact = std::pow(normal.matrix.scaling().unit / exact.scaling().unit, 2);
  const double error = to_exact * normal.error;
  reduced.normal.lower = {};
  Pairs pairs{to_exact * reduced.values.head(size), reduced.eigen->vectors(size)};
  reduced.eigen.reset();
  pairs.vectors = normal.columns.restore(std::move(pairs.vectors));

  const double leak = separated(matrix, pairs, trusted, error, team);
  const Matrix tail = pairs.vectors.bottomRows(size - trusted);
  const Pairs turned = pairs_by_svd(matrix, &tail, team);
  pairs.vectors.bottomRows(tail.rows()) = multiply(turned.vectors, tail, team);
  pairs.values.tail(tail.rows()) = turned.values;
  sort_pairs(pairs);  // values on either side of the border may have crossed within their error

  const Vector values = padded(pairs.values, job.greatest_rank(), normal.columns.width());
  const Index count = job.request.count_among(values, exact.trace());
  Spectrum spectrum =
      selected(job, exact, normal.transposed, values,
               normal.columns.complete(std::move(pairs.vectors), count), trusted, team);
  if (trusted > 0) {
    const double in_head =
        error / contract.tolerance(values[std::min(count, trusted) - 1], values[0]);
    const double in_tail =
        count > trusted ? leak / contract.allowance(values[count - 1], values[0]) : 0;
    spectrum.error_estimate = std::max(in_head, in_tail + spectrum.error_estimate);
  }
  return spectrum;
}

Outcome svd(const Job& job, const ScaledMatrix& matrix, Team& team) {
  Pairs pairs = pairs_by_svd(matrix.oriented(job.is_wide()), nullptr, team);
  const Vector values = padded(pairs.values, job.greatest_rank(), job.short_side());
  pairs.vectors.conservativeResize(job.request.count_among(values, matrix.trace()),
                                   Eigen::NoChange);
  return selected(job, matrix, job.is_wide(), values, std::move(pairs.vectors), 0, team);
}

}  // namespace eigenpca
