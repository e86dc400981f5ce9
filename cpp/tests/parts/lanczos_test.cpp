// Lanczos and its parts on diagonal operators, whose eigenpairs are known.
#include "lanczos/lanczos.hpp"
#include "lanczos/recurrence.hpp"
#include "lanczos/schedule.hpp"
#include "parts.hpp"

namespace eigenpca::lanczos {
namespace {

using test::Case;

Vector harmonic(Index size) {
  return Vector::LinSpaced(size, 1, static_cast<double>(size)).cwiseInverse();
}

Operator diagonal(const Vector& values, Index block = 8) {
  return {{values.size(), block, 1},
          [values](const Matrix& vectors) -> Matrix { return vectors * values.asDiagonal(); },
          {}};
}

double relative_1e9(double value, double /*largest*/) { return 1e-9 * value; }

Target largest(Index count) {
  return {[count](const Vector& values) { return count <= values.size() ? count : 0; },
          relative_1e9, RandomStream(1), count};
}

void check_pairs(const Result& result, const Vector& values, Index count) {
  CHECK(result.ending == Ending::converged && result.pairs.values.size() == count);
  const Matrix& vectors = result.pairs.vectors;
  CHECK((vectors * vectors.transpose()).isIdentity(1e-12));
  for (Index i = 0; i < count; ++i) {
    CHECK_NEAR(result.pairs.values[i], values[i], 1e-9 * values[i]);
    const double residual =
        (vectors.row(i) * values.asDiagonal() - result.pairs.values[i] * vectors.row(i)).norm();
    CHECK(residual <= result.errors[i] && result.errors[i] <= 1e-9 * values[i]);
  }
}

TEST(the_recurrence_knows_its_residuals_before_and_after_a_restart) {
  const Vector values = harmonic(200);
  Team team(1);
  Recurrence recurrence(200, 8, nullptr, RandomStream(), team);
  for (int step = 1; step <= 9; ++step) {
    const Case of("step", step);
    CHECK(recurrence.step(diagonal(values).times));
    const SymmetricEigen projected(recurrence.projected(), team);
    const Pairs pairs{projected.values().head(6), projected.vectors(6)};
    const Matrix vectors = recurrence.ritz_vectors(pairs.vectors);
    const Matrix residuals = vectors * values.asDiagonal() - pairs.values.asDiagonal() * vectors;
    CHECK_NEAR((residuals.rowwise().norm() - recurrence.residuals(pairs.vectors)).norm(), 0, 1e-14);
    if (step == 4) recurrence.restart(pairs);
  }
  CHECK(recurrence.basis_size() == 6 + 5 * 8 && recurrence.noise() < 1e-15);
}

TEST(the_recurrence_measures_the_noise_of_its_products) {
  const Vector values = harmonic(300);
  RandomStream random(2);
  Team team(1);
  Recurrence recurrence(300, 8, nullptr, RandomStream(), team);
  for (int step = 0; step < 5; ++step) {
    recurrence.step([&](const Matrix& vectors) -> Matrix {
      return vectors * values.asDiagonal() + 1e-7 * random_matrix(8, 300, random);
    });
  }
  CHECK_NEAR(recurrence.noise(), 1.2e-7, 0.5e-7);
}

TEST(the_basis_stays_orthogonal_past_an_invariant_space) {
  for (const Precision* precision : {&kFloat32, &kFloat64}) {
    for (int seed = 0; seed < 20; ++seed) {
      const Case of(precision->name, seed);
      RandomStream random(seed);
      Matrix range = random_matrix(3, 64, random);
      orthonormalise_rows(range, 1);
      const Matrix projector = range.transpose() * range;
      Team team(1);
      Recurrence recurrence(64, 8, nullptr, random, team, *precision);
      for (int step = 0; step < 8; ++step) {
        recurrence.step([&](const Matrix& vectors) -> Matrix {
          return vectors * projector + precision->roundoff / 8 * random_matrix(8, 64, random);
        });
      }
      const Matrix basis = recurrence.ritz_vectors(Matrix::Identity(64, 64));
      CHECK_NEAR((basis * basis.transpose() - Matrix::Identity(64, 64)).cwiseAbs().maxCoeff(), 0,
                 64 * precision->roundoff);
    }
  }
}

TEST(convergence_tells_a_large_residual_from_large_rounding) {
  const Eigen::Vector3d values(1, 0.5, 0.1);
  const auto judged = [&](const Eigen::Vector3d& residuals, const Eigen::Vector3d& rounding) {
    return judge(values, 1e-9 * residuals, 1e-9 * rounding, relative_1e9);
  };
  const Convergence done = judged({0.5, 0.2, 0.05}, {0.1, 0.1, 0.01});
  CHECK(done.converged == 3 && done.excess == 0 && !done.too_inexact);
  const Convergence slow = judged({0, 50, 0}, {0, 0, 0});
  CHECK(slow.converged == 1 && !slow.too_inexact);
  CHECK_NEAR(slow.excess, 100, 1e-9);
  CHECK(judged({0, 0, 0}, {0.2, 0.2, 0.2}).too_inexact);
  CHECK(!judged({0, 50, 0}, {0.2, 0.2, 0.2}).too_inexact);  // the third may yet grow
}

TEST(the_schedule_expects_less_of_a_flat_spectrum_and_bounds_the_basis) {
  const Vector flat = Vector::LinSpaced(64, 1, 0.9).array().pow(0.1);
  CHECK(gain_from_values(harmonic(64), 4, 8) > 2 * gain_from_values(flat, 4, 8));
  const OperatorCost cost{5000, 16, 1e7};
  CHECK(run_cost(cost, 20, 1) > 2 * run_cost(cost, 20, 0));
  CHECK(steps_to_next_test(1000, 2, 10) == 12 && steps_to_next_test(5, 2, 10) == 5);
  CHECK(count_for_sum(Vector::Ones(40), 100, 5000) == 100);
  const test::LowThresholds low;
  tuning.lanczos_basis_bytes = 0;
  CHECK(capacity_for(cost, 20) == 104 && capacity_for({50, 16, 1}, 20) == 50);
}

TEST(lanczos_finds_the_largest_pairs_with_and_without_restarts) {
  const test::LowThresholds low;
  Team team(2);
  for (const double bytes : {1e9, 0.0}) {
    tuning.lanczos_basis_bytes = bytes;
    for (const auto& [size, count] : {std::pair{5, 5}, {30, 12}, {400, 1}, {400, 20}}) {
      const Case of("basis bytes", bytes, "size", size, "count", count);
      check_pairs(largest_pairs(diagonal(harmonic(size)), largest(count), team), harmonic(size),
                  count);
    }
  }
}

TEST(lanczos_finds_more_copies_of_a_value_than_its_block_is_wide) {
  Vector values = harmonic(500);
  values.head(20).setOnes();
  Team team(1);
  check_pairs(largest_pairs(diagonal(values), largest(22), team), values, 22);
}

TEST(lanczos_says_why_it_ends) {
  Team team(1);
  const auto ending = [&](const Operator& matrix, const Target& target) {
    return largest_pairs(matrix, target, team).ending;
  };
  Target hurried = largest(5);
  hurried.budget = 1;
  CHECK(ending(diagonal(Vector::LinSpaced(2000, 2, 1)), hurried) == Ending::too_slow);
  Operator coarse = diagonal(harmonic(300));
  coarse.error.absolute = 0.3e-9;
  const Result result = largest_pairs(coarse, largest(5), team);
  CHECK(result.ending == Ending::too_inexact && result.converged <= 3);
  CHECK(ending(diagonal(Vector::Constant(50, HUGE_VAL)), largest(5)) == Ending::overflow);
  const test::LowThresholds low;
  tuning.memory_bytes = 1000;
  CHECK(ending(diagonal(harmonic(300)), largest(5)) == Ending::too_large);
}

}  // namespace
}  // namespace eigenpca::lanczos
