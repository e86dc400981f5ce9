// impute() and parallel_analysis() find a rank that is planted in noise.
#include <cmath>
#include <stdexcept>

#include "data.hpp"
#include "harness.hpp"

namespace eigenpca::test {
namespace {

// Rank 3 with cells of about 1, and noise of up to `level`.
Table noisy(double level) {
  const Table signal = planted(80, 12, {25, 20, 15}, 100);
  const Table errors = noise(80, 12);
  return table(80, 12, [&](Index i, Index j) { return signal(i, j) + level * errors(i, j); });
}

Table with_gaps(const Table& X) {
  return table(X.rows(), X.cols(),
               [&](Index i, Index j) { return (i + 5 * j) % 13 == 0 ? NAN : X(i, j); });
}

TEST(impute_fills_the_gaps_to_within_the_noise_and_keeps_known_cells) {
  const Table X = noisy(0.01);
  const Table gaps = with_gaps(X);
  for (const bool scale : {false, true}) {
    ImputeOptions options;
    options.scale = scale;
    const Table filled = impute(Stored(gaps, Type::float64, Layout::columns).view(), 3, options);
    for (Index at = 0; at < X.size(); ++at) {
      CHECK_NEAR(filled(at), X(at), std::isnan(gaps(at)) ? 0.03 : 0);
    }
  }
  CHECK(impute(X, 2) == X);
}

TEST(impute_refuses_what_it_cannot_fill) {
  Table X = with_gaps(noisy(0.01));
  ImputeOptions hasty;
  hasty.max_iterations = 2;
  CHECK_THROWS(std::runtime_error, "did not converge", impute(X, 3, hasty));
  CHECK_THROWS(std::invalid_argument, "n_components=12", impute(X, 12));
  X(1, 2) = INFINITY;
  CHECK_THROWS(NotFinite, "X[1, 2]", impute(X, 3));
  for (Index i = 0; i < X.rows(); ++i) X(i, 2) = NAN;
  CHECK(impute(X, 3).array().isNaN().count() == X.rows());
}

TEST(parallel_analysis_finds_the_planted_rank) {
  ParallelAnalysisOptions options;
  for (const bool scale : {false, true}) {
    options.scale = scale;
    CHECK(parallel_analysis(noisy(0.5), options) == 3);
  }
  CHECK(parallel_analysis(noise(80, 12), options) == 0);
  CHECK(parallel_analysis(planted(10, 4, {}, 0.1), options) == 0);
  options.n_shuffles = 5;
  CHECK_THROWS(std::invalid_argument, "at least 19", parallel_analysis(noisy(0.5), options));
}

}  // namespace
}  // namespace eigenpca::test
