// What a Model computes, against the formulas of model.hpp written out on its own components.
#include <cmath>
#include <utility>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

struct Size {
  Index n, d, k;
};

// 1 / deviation, and 0 for a null component.
double whitening(const Model& model, Index i) {
  return model.is_null(i) ? 0 : 1 / std::sqrt(model.explained_variance()[i]);
}

Model model_of(const Table& X, Index k, bool scale_and_whiten) {
  Options options = keeping(k);
  options.scale = options.whiten = scale_and_whiten;
  return fit(X, options);
}

template <class Real>
void check_projection(const Model& model, const Input& input, const Table& X, int threads = 0) {
  RowMatrix<Real> Z(X.rows(), model.n_components());
  model.project(input, Z, threads);
  for (Index i = 0; i < X.rows(); ++i) {
    const Values row = standardised(model, X, i);
    const Values t = scores(model, row);
    const double tolerance = rtol_of(type_of<Real>()) * length(row);
    for (Index c = 0; c < Z.cols(); ++c) {
      const double factor = model.whiten() ? whitening(model, c) : 1;
      CHECK_NEAR(Z(i, c), t[c] * factor, tolerance * factor);
    }
  }
}

template <class Real>
void check_recovery(const Model& model, const Input& input, const Table& Z, int threads = 0) {
  RowMatrix<Real> X(Z.rows(), model.n_features());
  model.recover(input, X, threads);
  const double* mean = model.mean().data();
  const double* scale = model.scale().data();
  for (Index i = 0; i < Z.rows(); ++i) {
    Values t(Z.cols());
    for (Index c = 0; c < Z.cols(); ++c) {
      t[c] = Z(i, c) * (model.whiten() ? std::sqrt(model.explained_variance()[c]) : 1);
    }
    const Values row = combined(model, t);
    const double tolerance = rtol_of(type_of<Real>()) * length(t);
    for (Index j = 0; j < X.cols(); ++j) {
      const double rounding = std::numeric_limits<Real>::epsilon() * std::abs(mean[j]);
      CHECK_NEAR(X(i, j), mean[j] + scale[j] * row[j], tolerance * scale[j] + rounding);
    }
  }
}

template <class Real>
void check_both_ways(const Model& model, Index n, Type type, Layout layout, int threads = 0) {
  const Stored X(measurements(n, model.n_features(), 2), type, layout);
  const Stored Z(measurements(n, model.n_components(), 3), type, layout);
  check_projection<Real>(model, X.view(), X.values(), threads);
  check_recovery<Real>(model, Z.view(), Z.values(), threads);
}

// Up to six rows go one at a time, in chunks of 960 columns; more go in packed blocks.
TEST(rows_are_mapped_rightly_at_sizes_that_do_not_fill_a_tile) {
  for (const auto& [n, d, k] : {Size{1, 1, 1},
                                {0, 5, 2},
                                {7, 1, 1},
                                {1, 17, 9},
                                {6, 961, 3},
                                {7, 25, 25},
                                {9, 49, 17},
                                {261, 97, 1},
                                {23, 130, 101},
                                {11, 2503, 5}}) {
    for (const bool whiten : {false, true}) {
      const Model model = model_of(measurements(k + 20, d), k, whiten);
      for (const Layout layout : {Layout::rows, Layout::columns}) {
        const Case of(n, "x", d, "k", k, layout, "whiten", whiten);
        check_both_ways<float>(model, n, Type::float32, layout);
        check_both_ways<double>(model, n, Type::float64, layout);
      }
    }
  }
}

TEST(rows_of_every_type_and_layout_are_mapped_rightly) {
  const Model model = model_of(measurements(30, 19), 3, true);
  for (const Type type : kTypes) {
    for (const Layout layout : kLayouts) {
      for (const Index n : {2, 13}) {
        const Case of(type, layout, "rows", n);
        check_both_ways<float>(model, n, type, layout);
        check_both_ways<double>(model, n, type, layout);
      }
    }
  }
}

TEST(several_threads_share_the_rows_to_be_mapped) {
  const Model model = model_of(measurements(50, 101), 9, false);
  check_both_ways<float>(model, 6007, Type::float32, Layout::rows, 3);
}

TEST(float32_scores_do_not_suffer_from_an_offset) {
  const Table cells = noise(40, 33);
  const Stored X(table(40, 33, [&](Index i, Index j) { return 1e5 + cells(i, j); }), Type::float32);
  const Model model = fit(X.view(), keeping(4));
  check_projection<float>(model, X.view(), X.values());
  check_projection<float>(model, X.rows(0, 1), X.values().topRows(1));
  check_projection<float>(model, Compressed(X.values(), Type::float32).view(), X.values());
}

TEST(sparse_rows_are_mapped_like_dense_ones) {
  for (const auto& [n, d, k] : {Size{1, 9, 2}, {70, 45, 17}, {900, 60, 3}}) {
    const Case of(n, "x", d, "k", k);
    const Model model = model_of(mostly_zeros(90, d, 0.2), k, k == 3);
    const Compressed X(mostly_zeros(n, d, 0.1, 2), Type::float32, Type::int64);
    check_projection<float>(model, X.view(), X.values());
    check_projection<double>(model, X.view(), X.values());
    const Compressed Z(mostly_zeros(n, k, 0.5));
    check_recovery<double>(model, Z.view(), Z.values());
  }
}

TEST(all_components_recover_the_rows_and_whitened_scores_have_unit_variance) {
  const Table X = measurements(9, 14);
  const Model model = model_of(X, 9, true);
  const Table Z = model.project(X);
  const Table back = model.recover(Z);
  for (Index at = 0; at < X.size(); ++at) CHECK_NEAR(back(at), X(at), 1e-10);
  const Reference of_scores(Z);
  for (Index c = 0; c < 8; ++c) CHECK_NEAR(of_scores.variance[c], 1, 1e-9);
  CHECK(model.is_null(8) && of_scores.variance[8] == 0 && of_scores.mean[8] == 0);
}

TEST(truncating_keeps_the_leading_components_and_accounts_for_the_rest) {
  const Table X = planted(30, 6, {4, 2, 1, 1}, 3);  // shares of 16, 4, 1 and 1 in 22
  const Model all = fit(X);
  Selection share;
  share.variance = 20.0 / 22;
  for (const Model& model :
       {all.truncate(2), all.truncate(share), all.truncate(3).truncate(2), fit(X, keeping(2))}) {
    CHECK(model.n_components() == 2);
    check_contract(model, Reference(X));
    const auto sums = model.discarded_power_sums().value_or(std::array<double, 3>{});
    for (int p = 1; p <= 3; ++p) CHECK_NEAR(sums.at(p - 1), 2 * std::pow(22, -p), 1e-14);
  }
  CHECK(all.n_components() == 6);
}

TEST(maps_live_as_long_as_any_copy_of_the_model) {
  std::optional<Model> first = fit(planted(10, 3, {2, 1}));
  const Model::VectorMap values = first->singular_values();
  const Model copy = *first;
  first.reset();
  CHECK(values.data() == copy.singular_values().data());
  CHECK_NEAR(values[0], 2, 1e-12);
}

TEST(correlations_and_contributions_follow_their_definitions) {
  const Table X = measurements(60, 5);
  const Model model = fit(X, keeping(3));
  Options standard;
  standard.scale = true;
  const Table features = Reference(X, standard).A;
  const Table components = Reference(model.project(X), standard).A;
  const Table correlations = model.correlations();
  const Table contributions = model.contributions();
  for (Index c = 0; c < 3; ++c) {
    for (Index j = 0; j < 5; ++j) {
      double sum = 0;
      for (Index i = 0; i < 60; ++i) sum += components(i, c) * features(i, j);
      CHECK_NEAR(correlations(c, j), sum / 59, 1e-12);
      CHECK_NEAR(contributions(c, j), 100 * std::pow(model.components()(c, j), 2), 1e-12);
    }
  }
}

void check_statistics(const Model& model, const Input& input, const Table& X) {
  const Table cos2 = model.cos2(input);
  const Eigen::VectorXd q = model.q_residual(input);
  const Eigen::VectorXd t2 = model.hotelling_t2(input);
  const Table q_parts = model.q_contributions(input);
  const Table t2_parts = model.t2_contributions(input);
  for (Index i = 0; i < X.rows(); ++i) {
    Values residual = standardised(model, X, i);
    const double squared_length = std::pow(length(residual), 2);
    Values t = scores(model, residual);
    const Values explained = combined(model, t);
    for (Index c = 0; c < model.n_components(); ++c) {
      CHECK_NEAR(cos2(i, c), t[c] * t[c] / squared_length, 1e-11);
      t[c] *= whitening(model, c);
    }
    const Values spread = combined(model, t);
    for (Index j = 0; j < X.cols(); ++j) {
      residual[j] -= explained[j];
      CHECK_NEAR(q_parts(i, j), residual[j] * residual[j], 1e-11 * squared_length);
      CHECK_NEAR(t2_parts(i, j), spread[j] * spread[j], 1e-9 * t2[i]);
    }
    CHECK_NEAR(q[i], std::pow(length(residual), 2), 1e-11 * squared_length);
    CHECK_NEAR(t2[i], std::pow(length(t), 2), 1e-9 * t2[i]);
  }
}

TEST(row_statistics_follow_their_definitions) {
  for (const auto& [n, d, k] : {Size{1, 3, 1}, {9, 25, 25}, {301, 101, 7}}) {
    const Model model = model_of(mostly_zeros(20 + k, d, 0.5), k, k == 7);
    const Compressed X(mostly_zeros(n, d, 0.3, 2), Type::float32);
    const Case of(n, "x", d, "k", k);
    check_statistics(model, Stored(X.values(), Type::float32, Layout::columns).view(), X.values());
    const Case also("sparse");
    check_statistics(model, X.view(), X.values());
  }
}

TEST(a_tiny_residual_is_measured_accurately) {
  const Table X = planted(20, 8, {1, 0.5, 1e-9});
  const Model model = fit(X, keeping(2));
  CHECK_NEAR(model.q_residual(X).sum(), 1e-18, 1e-23);
  CHECK_NEAR(model.q_residual(Compressed(X).view()).sum(), 1e-18, 1e-23);
}

TEST(the_error_ratio_of_the_fitted_rows_is_the_share_not_retained) {
  const Compressed X(mostly_zeros(4001, 70, 0.2));
  Options options = keeping(4);
  options.scale = true;
  options.weights = whole_weights(4001);
  const Model model = fit(X.values(), options);
  const double lost = 1 - model.explained_variance_ratio().sum();
  CHECK_NEAR(model.error_ratio(X.values(), options.weights, 2), lost, 1e-12);
  CHECK_NEAR(model.error_ratio(X.view(), options.weights, 2), lost, 1e-12);
}

}  // namespace
}  // namespace eigenpca::test
