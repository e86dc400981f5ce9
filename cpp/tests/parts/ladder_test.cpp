// With the thresholds lowered, small matrices take every path up the ladder, as the report shows.
#include "parts.hpp"

namespace eigenpca::test {
namespace {

void check_path(const Table& cells, Type type, const Options& options,
                const std::string& expected) {
  const Stored X(cells, type);
  const Compressed sparse(cells, type);
  const Reference reference(X.values(), options);
  const Model model = fit(X.view(), options);
  const Case of(path_of(model.report()));
  CHECK(path_of(model.report()) == expected);
  for (const Attempt& attempt : model.report().attempts) {
    CHECK((attempt.outcome == "accepted") == (&attempt == &model.report().attempts.back()));
  }
  check_contract(model, reference, type);
  check_contract(fit(sparse.view(), options), reference, type);
}

const Table& gentle() {
  static const Table cells = planted(400, 48, falling(48, 0.3), 0.01);
  return cells;
}

const Table& steep() {
  static const Table cells = planted(400, 48, falling(8, 1e-7));
  return cells;
}

TEST(a_named_solver_is_the_first_rung) {
  for (const Table& cells : {gentle(), steep(), Table(gentle().transpose())}) {
    for (const Solver solver : {Solver::covariance, Solver::gram, Solver::krylov, Solver::svd}) {
      const Case of(cells.rows(), "x", cells.cols(), solver);
      const Model model = fit(cells, keeping(8, solver));
      CHECK(model.report().attempts.front().solver == solver);
      CHECK(model.discarded_power_sums().has_value());
    }
  }
}

TEST(a_solver_named_for_too_long_a_side_hands_over_at_once) {
  const LowThresholds low;
  tuning.longest_named_side = 100;
  check_path(gentle(), Type::float64, keeping(3, Solver::gram),
             "eigenvectors of the Gram matrix (float64); eigenvectors of the covariance (float64)");
}

TEST(float32_gives_way_to_refinement_or_to_float64) {
  const LowThresholds low;
  tuning.lanczos_fraction = 0;
  const std::string first = "eigenvectors of the covariance (float32)";
  check_path(gentle(), Type::float32, keeping(5), first);
  check_path(planted(400, 48, falling(46, 0.7)), Type::float32, keeping(48),
             first + "; refinement of the small pairs (float32)");
  check_path(planted(400, 48, falling(8, 1e-3)), Type::float32, keeping(8),
             first + "; eigenvectors of the covariance (float64)");
  check_path(1e25 * gentle(), Type::float32, keeping(5),
             first + "; eigenvectors of the covariance (float64)");
  check_path(
      steep().transpose(), Type::float32, keeping(8),
      "eigenvectors of the Gram matrix (float32); eigenvectors of the Gram matrix (float64); "
      "refinement of the small pairs (float64)");
}

TEST(lanczos_on_the_rows_goes_on_in_float64_and_then_by_deflation) {
  const LowThresholds low;
  tuning.deflation_runs = 0;
  const Options options = keeping(8, Solver::krylov);
  for (const bool wide : {false, true}) {
    const auto oriented = [&](const Table& cells) {
      return wide ? Table(cells.transpose()) : cells;
    };
    check_path(oriented(gentle()), Type::float32, options, "Lanczos on the rows (float32)");
    check_path(oriented(steep()), Type::float32, options,
               "Lanczos on the rows (float32); Lanczos on the rows (float64); Lanczos with "
               "deflation (float64)");
  }
}

TEST(lanczos_on_the_rows_hands_small_values_to_the_dense_routes) {
  const LowThresholds low;
  check_path(steep(), Type::float64, keeping(8, Solver::krylov),
             "Lanczos on the rows (float64); eigenvectors of the covariance (float64); "
             "refinement of the small pairs (float64)");
}

TEST(lanczos_on_the_matrix_multiplies_by_a_copy_in_either_precision) {
  const LowThresholds low;
  tuning.lanczos_fraction = 6;
  tuning.cached_bytes = 0;
  const Table cells = planted(6000, 64, falling(3, 0.8));
  const auto path = [&](Type type, Index count) {
    // Rows that lie in place would go to Lanczos themselves.
    const Stored X(cells, type, Layout::columns);
    const Model model = fit(X.view(), keeping(count));
    check_contract(model, by_dense_route(X.values(), keeping(count)), type);
    return path_of(model.report());
  };
  const Case of(path(Type::float32, 2), path(Type::float64, 2), path(Type::float32, 4));
  CHECK(path(Type::float32, 2) == "Lanczos on the covariance in float32 (float32)");
  CHECK(path(Type::float64, 2) == "Lanczos on the covariance in float64 (float64)");
  CHECK(contains(path(Type::float32, 4),
                 "in float32 (float32); Lanczos on the covariance in float64 (float32); "));
}

TEST(short_of_memory_a_fit_keeps_to_the_rows_or_names_the_bytes) {
  const LowThresholds low;
  const Values spectrum = falling(6, 1e-8);
  const Table X = planted(420, 400, spectrum);
  tuning.lanczos_basis_bytes = 0;
  tuning.memory_bytes = 3e6;
  for (const Solver solver : kSolvers) {
    const Case of(solver);
    const Model model = fit(X, keeping(6, solver));
    CHECK(contains(path_of(model.report()),
                   "Lanczos on the rows (float64); Lanczos with deflation (float64)"));
    check_contract(model, Reference(X, {}, spectrum));
    CHECK_THROWS(TooLarge, "bytes", fit(X, keeping(300, solver)));
  }
}

TEST(a_covariance_goes_to_lanczos_and_is_refused_only_for_a_negative_value_that_it_would_keep) {
  const LowThresholds low;
  tuning.lanczos_fraction = HUGE_VAL;
  const Values spectrum = falling(8, 0.1);
  const Table A = planted(100, 90, spectrum);
  Eigen::MatrixXd C = A.transpose() * A;
  CovarianceOptions options;
  options.n_components = 3;
  const Model model = fit_covariance(C, options);
  CHECK(path_of(model.report()) == "Lanczos on the covariance in float64 (float64)");
  for (Index i = 0; i < 3; ++i)
    CHECK_NEAR(model.singular_values()[i], spectrum[i], 1e-9 * spectrum[i]);
  C.diagonal().array() -= 1e-3;
  CHECK_NEAR(fit_covariance(C, options).explained_variance()[2], spectrum[2] * spectrum[2] - 1e-3,
             1e-9);
  options.n_components = 9;
  CHECK_THROWS(std::invalid_argument, "the eigenvalue -0.001", fit_covariance(C, options));
  CHECK_THROWS(std::invalid_argument, "at most n_components=8", fit_covariance(C, options));
}

// Unit columns have lengths on either side of 1, a power of two, so two passes can disagree on it.
TEST(refinement_keeps_the_unit_of_the_pairs_that_it_is_given) {
  for (int seed = 0; seed < 60; ++seed) {
    const Case of("seed", seed);
    Table X = noise(256, 3, seed);
    X.col(2) = X.col(0) + X.col(1);
    X.rowwise() -= X.colwise().mean().eval();
    X.colwise().normalize();
    const Model model = fit(X);
    CHECK(path_of(model.report()) ==
          "eigenvectors of the covariance (float64); refinement of the small pairs (float64)");
    check_contract(model, Reference(X));
  }
}

}  // namespace
}  // namespace eigenpca::test
