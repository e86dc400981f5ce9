// fit() and fit_covariance() on small matrices, over all that a caller can vary.
#include <cmath>
#include <cstdlib>
#include <utility>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

using Shape = std::pair<Index, Index>;

TEST(four_points_have_the_axes_worked_out_by_hand) {
  Eigen::Matrix<double, 4, 2> X;
  X << 16, 28, 4, 12, 14, 17, 6, 23;  // (10, 20) plus or minus 2 (3, 4), and plus or minus (4, -3)
  const Model model = fit(X);
  CHECK_NEAR(model.mean()[0], 10, 1e-14);
  CHECK_NEAR(model.mean()[1], 20, 1e-14);
  CHECK_NEAR(model.components()(0, 0), 0.6, 1e-14);
  CHECK_NEAR(model.components()(0, 1), 0.8, 1e-14);
  CHECK_NEAR(model.components()(1, 0), 0.8, 1e-14);
  CHECK_NEAR(model.components()(1, 1), -0.6, 1e-14);
  CHECK_NEAR(model.explained_variance()[0], 200.0 / 3, 1e-12);
  CHECK_NEAR(model.explained_variance_ratio()[1], 0.2, 1e-14);
  CHECK(model.n_samples() == 4 && model.total_weight() == 4.0 && model.center() && !model.whiten());
  const char* forced = std::getenv("EIGENPCA_KERNELS");
  CHECK(forced == nullptr || model.report().kernels == forced);
}

TEST(every_solver_keeps_the_contract_on_every_shape) {
  for (const auto& [n, d] : {Shape{2, 1},
                             {2, 2},
                             {9, 1},
                             {2, 9},
                             {12, 12},
                             {13, 13},
                             {150, 4},
                             {257, 25},
                             {131, 17},
                             {53, 49},
                             {17, 101},
                             {7, 193}}) {
    for (const Type type : {Type::float32, Type::float64}) {
      const Stored X(measurements(n, d), type);
      const Reference reference(X.values());
      for (const Solver solver : kSolvers) {
        for (const Index k : {(std::min(n, d) + 5) / 6, std::min(n, d)}) {
          const Case of(n, "x", d, type, solver, "k", k);
          const Model model = fit(X.view(), keeping(k, solver));
          CHECK(model.n_components() == k);
          check_contract(model, reference, type);
        }
      }
    }
  }
}

TEST(every_type_and_layout_keeps_the_contract) {
  for (const auto& [n, d] : {Shape{261, 7}, {9, 51}}) {
    for (const Type type : kTypes) {
      const Table cells = type == Type::boolean ? mostly_zeros(n, d, 0.4) : measurements(n, d);
      const Reference reference(Stored(cells, type).values());
      for (const Layout layout : kLayouts) {
        const Case of(n, "x", d, type, layout);
        check_contract(fit(Stored(cells, type, layout).view()), reference, type);
      }
    }
  }
}

TEST(every_combination_of_options_keeps_the_contract) {
  for (const auto& [n, d] : {Shape{90, 13}, {14, 27}}) {
    for (int flags = 0; flags < 16; ++flags) {
      Options options = keeping(5);
      options.center = (flags & 1) != 0;
      options.scale = (flags & 2) != 0;
      options.ddof = (flags & 4) != 0 ? 0 : 2.5;
      if ((flags & 8) != 0) options.weights = whole_weights(n);
      const Stored X(mostly_zeros(n, d, 0.4), Type::float64, Layout::columns);
      const Compressed sparse(X.values());
      const Reference reference(X.values(), options);
      for (const Solver solver : kSolvers) {
        const Case of(n, "x", d, "flags", flags, solver);
        options.solver = solver;
        check_contract(fit(X.view(), options), reference);
        const Case also("sparse");
        check_contract(fit(sparse.view(), options), reference);
      }
    }
  }
}

TEST(sparse_rows_may_have_any_type_and_either_index_type) {
  for (const Type type : kTypes) {
    for (const Type index_type : {Type::int32, Type::int64}) {
      const Case of(type, index_type);
      const Compressed X(mostly_zeros(60, 11, 0.2), type, index_type);
      check_contract(fit(X.view()), Reference(X.values()), type);
    }
  }
}

TEST(whole_weights_equal_repeated_rows) {
  const Table X = measurements(40, 6);
  const Values weights = whole_weights(40);
  std::vector<Index> sources;
  for (Index i = 0; i < 40; ++i) sources.insert(sources.end(), std::lround(weights[i]), i);
  const auto total = static_cast<Index>(sources.size());
  Options options;
  options.scale = true;
  const Reference repeated(table(total, 6, [&](Index i, Index j) { return X(sources[i], j); }),
                           options);
  options.weights = weights;
  const Model model = fit(X, options);
  check_contract(model, repeated);
  CHECK(model.n_samples() == 40 && model.total_weight() == static_cast<double>(total));
}

TEST(rows_without_weight_do_not_count_toward_the_components) {
  Options options;
  options.weights = Values{2, 0, 1, 0, 3};
  CHECK(fit(measurements(5, 8), options).n_components() == 3);
}

TEST(a_share_of_the_variance_takes_the_fewest_components_that_reach_it) {
  const Table X = planted(50, 9, {std::sqrt(5), std::sqrt(3), std::sqrt(1.5), std::sqrt(0.5)}, 7);
  for (const Solver solver : kSolvers) {
    for (const auto& [share, k] :
         {std::pair{0.1, 1}, {0.5, 1}, {0.5001, 2}, {0.8, 2}, {0.95, 3}, {0.96, 4}, {1.0, 4}}) {
      const Case of(solver, share);
      Options options;
      options.solver = solver;
      options.variance = share;
      CHECK(fit(X, options).n_components() == k);
    }
  }
}

TEST(large_offsets_and_extreme_units_cost_no_accuracy) {
  struct Units {
    Type type;
    double offset, factor;
  };
  for (const auto& [n, d] : {Shape{300, 9}, {8, 40}}) {
    const Table cells = measurements(n, d);
    for (const Units& units : {Units{Type::float32, 1e6, 1},
                               {Type::float32, 0, 1e30},
                               {Type::float32, 0, 1e-30},
                               {Type::float64, 1.7e15, 1},
                               {Type::float64, 0, 1e60},
                               {Type::float64, 0, 1e-60}}) {
      const auto cell = [&](Index i, Index j) {
        return (cells(i, j) + units.offset) * units.factor;
      };
      const Stored X(table(n, d, cell), units.type);
      for (const Solver solver : kSolvers) {
        const Case of(n, "x", d, units.type, units.offset, units.factor, solver);
        check_contract(fit(X.view(), keeping(6, solver)), Reference(X.values()), units.type);
      }
    }
  }
}

TEST(whole_numbers_beyond_float64_keep_their_last_digits) {
  const Table small = Stored(measurements(50, 5), Type::int64).values();
  RowMatrix<std::int64_t> X(50, 5);
  for (Index i = 0; i < X.size(); ++i) X(i) = (std::int64_t{1} << 60) + std::lround(small(i));
  Reference reference(small);
  for (double& mean : reference.mean) mean += 0x1p60;
  check_contract(fit(X), reference);
}

TEST(constant_and_repeated_columns_give_null_components) {
  const Table cells = measurements(80, 3);
  const Table X = table(80, 6, [&](Index i, Index j) { return j < 4 ? cells(i, j % 3) : 0.1 * j; });
  for (const Solver solver : kSolvers) {
    const Case of(solver);
    Options options = keeping(6, solver);
    options.scale = true;
    const Model model = fit(X, options);
    check_contract(model, Reference(X, options));
    for (Index i = 0; i < 6; ++i) CHECK(model.is_null(i) == (i >= 3));
  }
}

TEST(constant_data_has_no_variance) {
  for (const auto& [n, d] : {Shape{30, 20}, {4, 20}}) {
    const Table X = table(n, d, [](Index, Index j) { return 0.1 * j; });
    for (const Solver solver : kSolvers) {
      const Case of(n, "x", d, solver);
      const Model model = fit(X, keeping(4, solver));
      check_contract(model, Reference(X));
      CHECK(model.total_variance() == 0 && model.is_null(0));
    }
  }
}

TEST(fit_covariance_of_the_covariance_is_the_fit) {
  for (const Index d : {1, 12, 13, 70}) {
    const Case of("d", d);
    const Table X = measurements(150, d);
    Options options;
    options.scale = true;
    const Reference reference(X, options);
    CovarianceOptions known;
    known.mean = reference.mean;
    known.scale = reference.scale;
    known.n_samples = 150;
    const Eigen::MatrixXd C = covariance(X, options);
    check_contract(fit_covariance(C, known), reference);
    const Model bare = fit_covariance(C);
    CHECK(!bare.n_samples() && !bare.total_weight());
    CHECK_NEAR(bare.singular_values()[0], reference.singular_values[0] / std::sqrt(149), 1e-12);
  }
}

}  // namespace
}  // namespace eigenpca::test
