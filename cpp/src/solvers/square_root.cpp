// The routes that square nothing: they take singular values from a triangular factor of the rows.
#include <algorithm>
#include <cmath>

#include "linalg/packed.hpp"
#include "rows/products.hpp"
#include "rows/triangular_factor.hpp"
#include "solvers/solvers.hpp"

namespace eigenpca {
namespace {

// Householder QR and the SVD are off by about this share of the largest singular value.
constexpr double kSquareRootError = 32 * kRoundoff<double>;
// What a large component may add to the length of a small one, as a share of the largest.
constexpr double kHarmlessLeak = kNullShare / 10;

Pairs squared(Pairs singular) {
  singular.values = singular.values.cwiseAbs2();
  return singular;
}

// A small vector t that leans towards a large one h by K has M'M t = K value(h) h + ..., and the
// product shows K far more finely than the matrix did. Both are turned by it, to stay orthogonal.
void separate(const Problem& problem, bool transposed, Pairs& pairs, Index trusted) {
  auto head = pairs.vectors.topRows(trusted);
  auto tail = pairs.vectors.bottomRows(pairs.vectors.rows() - trusted);
  Team& team = problem.team;
  Matrix lean = multiply_transposed(
      normal_product<double>(problem.oriented(transposed), tail, team), head, team);
  lean *= pairs.values.head(trusted).cwiseInverse().asDiagonal();
  const Matrix towards_tail = multiply(lean.transpose(), tail, team);
  tail -= multiply(lean, head, team);
  head += towards_tail;
}

}  // namespace

void refine(Problem& problem, bool transposed, Pairs& pairs, Index trusted, double error) {
  problem.measure();
  if (trusted > 0) {
    // The lean starts at error / value, and each separation shrinks it by that factor again.
    const double least = pairs.values[trusted - 1];
    const double harmless = kHarmlessLeak * std::sqrt(pairs.values[0]);
    double leak = error / std::sqrt(least);
    while (leak > harmless) {
      separate(problem, transposed, pairs, trusted);
      leak *= error / least;
    }
  }
  const Index count = pairs.vectors.rows() - trusted;
  const Matrix tail = pairs.vectors.bottomRows(count);
  const Pairs turned = squared(right_singular_pairs(
      triangular_factor(problem.oriented(transposed), &tail, problem.team), problem.team.size()));
  pairs.vectors.bottomRows(count) = multiply(turned.vectors, tail, problem.team);
  pairs.values.tail(count) = turned.values;
  // Values on either side of the border may have crossed within their error.
  if (trusted > 0) pairs.values.tail(count) = turned.values.cwiseMin(pairs.values[trusted - 1]);
}

Spectrum solve_svd(Problem& problem) {
  problem.measure();
  const Request& request = problem.request;
  const bool wide = problem.is_wide();
  Pairs pairs = squared(right_singular_pairs(
      triangular_factor(problem.oriented(wide), nullptr, problem.team), problem.team.size()));
  pairs.values.tail(pairs.values.size() - problem.greatest_rank()).setZero();
  const Index count = request.count_among(pairs.values, problem.trace());
  Vector rest = pairs.values.segment(count, request.limit - count);
  pairs.values.conservativeResize(count);
  pairs.vectors.conservativeResize(count, Eigen::NoChange);
  if (wide) pairs.vectors = components_from_left(problem, pairs.vectors, 0);
  const double fall =
      pairs.values[0] > 0 ? std::sqrt(pairs.values[count - 1] / pairs.values[0]) : 1;
  const double share = kSquareRootError / (request.rtol * fall + kNullShare);
  return {std::move(pairs), std::move(rest), Solver::svd, Precision::float64, share};
}

}  // namespace eigenpca
