// Bad arguments and bad data get an exception that says what is wrong, and where.
#include <cmath>
#include <stdexcept>

#include "data.hpp"
#include "harness.hpp"

namespace eigenpca::test {
namespace {

using Refusal = std::invalid_argument;

Model fit_with(const std::function<void(Options&)>& change) {
  Options options;
  change(options);
  return fit(measurements(4, 3), options);
}

TEST(bad_options_are_refused) {
  CHECK_THROWS(Refusal, "n_components=0", fit_with([](Options& o) { o.n_components = 0; }));
  CHECK_THROWS(Refusal, "n_components=4", fit_with([](Options& o) { o.n_components = 4; }));
  CHECK_THROWS(Refusal, "not both", fit_with([](Options& o) { o.variance = o.n_components = 1; }));
  for (const double share : {0.0, 1.5, std::nan("")}) {
    CHECK_THROWS(Refusal, "variance", fit_with([&](Options& o) { o.variance = share; }));
  }
  for (const double ddof : {-1.0, 4.0, HUGE_VAL}) {
    CHECK_THROWS(Refusal, "ddof", fit_with([&](Options& o) { o.ddof = ddof; }));
  }
  CHECK_THROWS(Refusal, "threads", fit_with([](Options& o) { o.threads = -2; }));
  CHECK_THROWS(Refusal, "1 feature names", fit_with([](Options& o) { o.feature_names = {"a"}; }));
  CHECK_THROWS(Refusal, "n_components=-1", check_options(keeping(-1)));
}

TEST(bad_weights_are_refused) {
  const auto weighted = [](const Values& weights) {
    return fit_with([&](Options& options) { options.weights = weights; });
  };
  CHECK_THROWS(Refusal, "each of the 4 rows", weighted({1, 1}));
  CHECK_THROWS(Refusal, "each of the 4 rows", weighted({}));
  CHECK_THROWS(Refusal, "weights[2]", weighted({1, 1, -1, 1}));
  CHECK_THROWS(Refusal, "weights[3]", weighted({1, 1, 1, NAN}));
  CHECK_THROWS(Refusal, "all weights are zero", weighted({0, 0, 0, 0}));
  CHECK_THROWS(Refusal, "ddof=0", weighted({0.25, 0.25, 0.25, 0.25}));
  CHECK_THROWS(Refusal, "range", weighted({1e308, 1e308, 1, 1}));
}

TEST(empty_or_overflowing_data_is_refused) {
  CHECK_THROWS(Refusal, "no rows", fit(Table(0, 3)));
  CHECK_THROWS(Refusal, "no columns", fit(Table(3, 0)));
  CHECK_THROWS(Refusal, "1 row", fit(measurements(1, 3)));
  for (const double size : {1e200, 1e-200, 1.7e308}) {
    const Case of(size);
    const Table X = table(6, 2, [&](Index i, Index j) { return i % (2 + j) == 0 ? size : -size; });
    CHECK_THROWS(Refusal, "range", fit(X));
    CHECK_THROWS(Refusal, "range", covariance(X));
  }
}

TEST(the_first_cell_that_is_not_finite_is_named_on_every_route) {
  for (const Index n : {5, 300}) {
    const Model model = fit(measurements(30, 21), keeping(2));
    for (const double bad : {std::nan(""), -HUGE_VAL}) {
      Table cells = measurements(n, 21);
      cells(n - 2, 20) = cells(n - 1, 0) = bad;
      const std::string where = "X[" + std::to_string(n - 2) + ", 20]";
      const auto check_every_call = [&](const Input& X) {
        for (const Solver solver : kSolvers) {
          const auto error = CHECK_THROWS(NotFinite, where.c_str(), fit(X, keeping(2, solver)));
          CHECK(error.row() == n - 2 && error.column() == 20);
        }
        RowMatrix<float> Z(n, 2);
        CHECK_THROWS(NotFinite, where.c_str(), model.project(X, Z));
        CHECK_THROWS(NotFinite, where.c_str(), model.hotelling_t2(X));
        CHECK_THROWS(NotFinite, where.c_str(), model.error_ratio(X));
        CHECK_THROWS(NotFinite, where.c_str(), covariance(X));
        CHECK_THROWS(NotFinite, where.c_str(), Accumulator().update(X));
      };
      for (const Type type : {Type::float16, Type::float32, Type::float64}) {
        const Case of("rows", n, bad, type);
        check_every_call(Stored(cells, type, Layout::columns).view());
        check_every_call(Compressed(cells, type).view());
      }
    }
    Table Z = noise(n, 2);
    Z(3, 1) = NAN;
    CHECK_THROWS(NotFinite, "Z[3, 1]", model.recover(Z));
  }
}

TEST(a_missing_cell_is_named_by_its_column_and_points_to_impute) {
  Table X = measurements(5, 2);
  X(4, 1) = NAN;
  Options options;
  options.feature_names = {"Wind", "Ozone"};
  CHECK_THROWS(NotFinite, "X[4, 1] (column \"Ozone\") is NaN", fit(X, options));
  CHECK_THROWS(NotFinite, "impute", fit(X));
}

TEST(a_broken_sparse_structure_is_refused) {
  const auto fit_sparse = [](const std::vector<int>& starts, const std::vector<int>& columns) {
    const Values values{1, 2, 3};
    return fit(SparseView{values.data(), Type::float64, 2, 3, 3, starts.data(), columns.data()});
  };
  CHECK(fit_sparse({0, 2, 3}, {0, 2, 1}).n_components() == 2);
  CHECK_THROWS(Refusal, "column index 3", fit_sparse({0, 2, 3}, {0, 3, 1}));
  CHECK_THROWS(Refusal, "column index -1", fit_sparse({0, 2, 3}, {0, 2, -1}));
  CHECK_THROWS(Refusal, "unsorted or repeated", fit_sparse({0, 2, 3}, {2, 2, 1}));
  CHECK_THROWS(Refusal, "row pointers", fit_sparse({0, 2, 4}, {0, 2, 1}));
  CHECK_THROWS(Refusal, "row pointers", fit_sparse({0, 2, 1}, {0, 2, 1}));
  CHECK_THROWS(Refusal, "row pointers", fit_sparse({-1, 2, 3}, {0, 2, 1}));
}

TEST(a_model_refuses_the_wrong_shape_and_overlapping_memory) {
  Table X = measurements(10, 4);
  const Model model = fit(X, keeping(2));
  CHECK_THROWS(Refusal, "3 columns", model.project(noise(10, 3)));
  CHECK_THROWS(Refusal, "3 columns", model.q_residual(noise(10, 3)));
  CHECK_THROWS(Refusal, "2 components", model.recover(X));
  CHECK_THROWS(Refusal, "shape (9, 2)", model.project(X, Table(9, 2)));
  CHECK_THROWS(Refusal, "overlaps the input", model.project(X, X.rightCols(2)));
  Values room(20);
  const OutputView one_row{room.data(), Type::float64, 10, 2, 0, 8};
  CHECK_THROWS(Refusal, "overlap each other", model.project(X, one_row));
  const OutputView whole_numbers{room.data(), Type::int64, 10, 2, 16, 8};
  CHECK_THROWS(Refusal, "float32 or float64", model.project(X, whole_numbers));
  X(0, 0) = 1e300;
  CHECK_THROWS(Refusal, "float32", model.project(X, RowMatrix<float>(10, 2)));
  CHECK_THROWS(Refusal, "n_components=3", model.truncate(3));
  CHECK_THROWS(Refusal, "retains", model.truncate(Selection{{}, 1.0}));
  CHECK_THROWS(std::out_of_range, "", model.is_null(2));
}

TEST(a_matrix_that_is_no_covariance_is_refused) {
  const auto fit_cells = [](const Values& cells, const CovarianceOptions& options = {}) {
    return fit_covariance(table(2, 2, [&](Index i, Index j) { return cells[2 * i + j]; }), options);
  };
  CHECK_THROWS(Refusal, "square", fit_covariance(noise(2, 3)));
  CHECK_THROWS(Refusal, "not symmetric", fit_cells({2, 1, 0, 2}));
  CHECK_THROWS(Refusal, "semi-definite", fit_cells({1, 2, 2, 1}));
  CHECK_THROWS(NotFinite, "C[1, 1]", fit_cells({1, 0, 0, NAN}));
  CovarianceOptions options;
  options.scale = {1, 0};
  CHECK_THROWS(Refusal, "scale must be positive", fit_cells({1, 0, 0, 1}, options));
  options.mean = {1};
  CHECK_THROWS(Refusal, "mean has 1", fit_cells({1, 0, 0, 1}, options));
}

TEST(work_beyond_any_memory_is_refused_with_a_way_out) {
  const double cell = 1;
  const DenseView vast{&cell, Type::float64, 10'000'000, 10'000'000, 0, 0};
  CHECK_THROWS(TooLarge, "n_components", fit(vast));
  CHECK_THROWS(std::bad_alloc, "", covariance(vast));
  CHECK_THROWS(TooLarge, "bytes", Accumulator().update(vast));
}

}  // namespace
}  // namespace eigenpca::test
