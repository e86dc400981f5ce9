// Matrices just large or hard enough to reach each tuned route and each rung of the ladder.
#include <cmath>
#include <utility>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

using Shape = std::pair<Index, Index>;

Options on_threads(int threads, Options options = {}) {
  options.threads = threads;
  return options;
}

bool ran_lanczos_on_rows(const Model& model) {
  const std::string& method = model.report().attempts.back().method;
  return method == "Lanczos on the rows" || method == "Lanczos with deflation";
}

// C x against A'(A x), for a vector x with no small entry: one wrong cell of C shows.
void check_covariance(const Eigen::MatrixXd& C, const Reference& reference) {
  const Table& A = reference.A;
  const Index d = A.cols();
  Values x(d);
  for (Index j = 0; j < d; ++j) x[j] = 2 + std::sin(j);
  Values expected(d);
  for (Index i = 0; i < A.rows(); ++i) {
    const double* row = A.data() + i * d;
    const double score = dot(row, x.data(), d) / reference.divisor;
    for (Index j = 0; j < d; ++j) expected[j] += score * row[j];
  }
  const double tolerance = 1e-13 * length(expected);
  for (Index j = 0; j < d; ++j) CHECK_NEAR(dot(&C(0, j), x.data(), d), expected[j], tolerance);
  CHECK(C == C.transpose());
}

// Beyond 384 columns, threads with few rows each share one matrix of totals.
TEST(the_scatter_is_right_on_both_sides_of_every_edge) {
  for (const auto& [n, d] :
       {Shape{5, 1}, {255, 23}, {1030, 47}, {1027, 97}, {259, 384}, {1283, 385}, {258, 581}}) {
    const Table cells = measurements(n, d);
    for (const Type type : {Type::float64, Type::float32, Type::uint8}) {
      const Stored by_rows(cells, type);
      const Stored by_columns(cells, type, Layout::columns);
      const Reference reference(by_rows.values(), {}, {0});
      for (const int threads : {1, 3}) {
        const Case of(n, "x", d, type, "threads", threads);
        const Stored& X = (threads == 1) == (d % 2 == 0) ? by_rows : by_columns;
        check_covariance(covariance(X.view(), on_threads(threads)), reference);
      }
    }
  }
}

TEST(the_scatter_takes_weights_scales_and_sparse_rows) {
  for (const Index d : {50, 401}) {
    const Compressed X(mostly_zeros(700, d, 0.1));
    for (const bool center : {true, false}) {
      const Case of("d", d, "center", center);
      Options options = on_threads(2);
      options.center = center;
      options.scale = true;
      options.weights = whole_weights(700);
      const Reference reference(X.values(), options, {0});
      check_covariance(covariance(X.values(), options), reference);
      check_covariance(covariance(X.view(), options), reference);
    }
  }
}

TEST(bytes_multiply_exactly_over_their_whole_range) {
  const Table signs = noise(2051, 19);
  for (const auto& [type, least] : {std::pair{Type::int8, -128.0}, {Type::uint8, 0.0}}) {
    const auto extreme = [&, least = least](Index i, Index j) {
      return signs(i, j) > 0.1 * (j - 9) ? least + 255 : least;
    };
    const Table cells = table(2051, 19, extreme);
    const Reference reference(cells);
    for (const Layout layout : kLayouts) {
      const Case of(type, layout);
      const Model model = fit(Stored(cells, type, layout).view(), keeping(4));
      CHECK(model.report().precision == "integer");
      check_contract(model, reference);
    }
  }
}

TEST(float32_products_serve_a_gentle_spectrum) {
  const Values spectrum = falling(12, 0.3);
  for (const auto& [n, d] : {Shape{5003, 67}, {67, 5003}, {601, 389}}) {
    const Stored X(planted(n, d, spectrum, 0.01), Type::float32);
    const Reference reference(X.values(), {}, spectrum);
    for (const int threads : {1, 2}) {
      const Case of(n, "x", d, "threads", threads);
      const Model model = fit(X.view(), on_threads(threads, keeping(5)));
      CHECK(model.report().precision == "float32");
      CHECK(model.report().solver == (n > d ? Solver::covariance : Solver::gram));
      check_contract(model, reference, Type::float32);
    }
  }
}

TEST(float32_products_give_way_on_a_steep_spectrum) {
  const Stored X(planted(17000, 35, falling(8, 1e-4)), Type::float32);
  const Model model = fit(X.view(), keeping(8));
  CHECK(model.report().attempts.front().precision == "float32" &&
        model.report().attempts.size() > 1);
  check_contract(model, Reference(X.values(), {}, falling(8, 1e-4)), Type::float32);
}

TEST(small_components_are_refined_from_the_rows) {
  for (const auto& [n, d] : {Shape{400, 30}, {30, 400}}) {
    const Values spectrum = falling(25, 1e-12);
    const Table X = planted(n, d, spectrum);
    const Reference reference(X, {}, spectrum);
    const Compressed sparse(X);
    for (const Solver solver : {Solver::automatic, Solver::krylov, Solver::svd}) {
      const Case of(n, "x", d, solver);
      const Model model = fit(X, keeping(28, solver));
      CHECK(model.report().solver == Solver::svd);
      check_contract(model, reference);
      check_contract(fit(sparse.view(), keeping(28, solver)), reference);
      CHECK(!model.is_null(24) && model.is_null(25));
    }
  }
}

TEST(the_square_root_route_joins_the_triangles_of_several_threads) {
  const Values spectrum = falling(10, 1e-9);
  const Table X = planted(9001, 41, spectrum);
  check_contract(fit(X, on_threads(3, keeping(10, Solver::svd))), Reference(X, {}, spectrum));
}

TEST(lanczos_finds_every_copy_of_a_value) {
  Values spectrum(35, 1.0);
  for (const double value : falling(30, 0.1)) spectrum.push_back(value / 2);
  const Table X = planted(230, 190, spectrum, 1);
  const Model model = fit(X, keeping(37, Solver::krylov));
  CHECK(model.report().solver == Solver::krylov);
  check_contract(model, Reference(X, {}, spectrum));
}

// Forming the matrix is the cheaper way until both sides are about this long.
TEST(lanczos_on_dense_rows_keeps_the_contract) {
  const Values spectrum = falling(5, 0.2);
  const Stored X(planted(2203, 2101, spectrum), Type::float32);
  const Reference reference(X.values(), {}, spectrum);
  const Model tall = fit(X.view(), on_threads(2, keeping(2)));
  CHECK(ran_lanczos_on_rows(tall) && !tall.discarded_power_sums());
  check_contract(tall, reference, Type::float32);

  const Table& A = reference.A;
  Options options = on_threads(2, keeping(2));
  options.center = false;
  const Model wide = fit(A.transpose(), options);
  CHECK(ran_lanczos_on_rows(wide));
  for (Index c = 0; c < 2; ++c) {
    // A component of A' is a left vector of A. Rounding A to float32 has moved the values a little.
    CHECK_NEAR(wide.singular_values()[c], spectrum[c], 1e-7);
    Values u(A.rows());
    for (Index i = 0; i < A.rows(); ++i) u[i] = wide.components()(c, i);
    Values image(A.cols());
    for (Index i = 0; i < A.rows(); ++i) {
      for (Index j = 0; j < A.cols(); ++j) image[j] += u[i] * A(i, j);
    }
    const double value = std::pow(wide.singular_values()[c], 2);
    for (Index i = 0; i < A.rows(); ++i)
      u[i] = dot(&A(i, 0), image.data(), A.cols()) - value * u[i];
    CHECK_NEAR(length(u), 0, 1e-9 * spectrum[0] * spectrum[c]);
  }
}

// Empty columns make the dense routes dear, while the reference needs only the filled ones.
Model fit_widened(const Compressed& X, Index cols, const Options& options) {
  SparseView view = X.view();
  view.cols = cols;
  return fit(view, options);
}

TEST(lanczos_on_sparse_rows_keeps_the_contract) {
  const Compressed X(mostly_zeros(2500, 60, 0.05), Type::float32);
  const Compressed as_doubles(X.values());
  Options options = on_threads(2, keeping(4));
  options.weights = whole_weights(2500);
  const Reference reference = by_dense_route(X.values(), options);
  for (const Index cols : {2400, 2600}) {
    const Case of("columns", cols);
    const Model model = fit_widened(X, cols, options);
    CHECK(ran_lanczos_on_rows(model));
    check_contract(model, reference, Type::float32);

    Options by_share = options;
    by_share.n_components.reset();
    by_share.variance = model.explained_variance_ratio().sum() - 1e-3;
    const Model finer = fit_widened(as_doubles, cols, by_share);
    CHECK(ran_lanczos_on_rows(finer) && finer.n_components() == 4);
    check_contract(finer, reference);
  }
}

TEST(lanczos_with_deflation_follows_a_steep_spectrum) {
  const Values spectrum = falling(6, 1e-9);
  const Compressed X(planted(3000, 8, spectrum));
  for (const Index cols : {2900, 3100}) {
    const Case of("columns", cols);
    const Model model = fit_widened(X, cols, keeping(6));
    CHECK(ran_lanczos_on_rows(model));
    check_contract(model, Reference(X.values(), {}, spectrum));
  }
}

TEST(the_same_input_and_thread_count_give_the_same_bits) {
  for (const auto& [n, d] : {Shape{9000, 50}, {600, 390}, {50, 9000}}) {
    const Case of(n, "x", d);
    const Stored X(measurements(n, d), Type::float32);
    const Options options = on_threads(3, keeping(3));
    CHECK(fit(X.view(), options).to_bytes() == fit(X.view(), options).to_bytes());
  }
}

}  // namespace
}  // namespace eigenpca::test
