// Feature weights, columns that are left out, and what an analyst does with a model.
#include <cmath>
#include <stdexcept>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

TEST(whole_feature_weights_give_the_variances_of_repeated_columns) {
  const std::vector<Index> repeated{0, 2, 2, 2, 3, 3, 4};
  for (const Index n : {60, 4}) {
    const Table X = measurements(n, 5);
    for (const Solver solver : kSolvers) {
      for (const bool scale : {false, true}) {
        const Case of(n, solver, scale);
        Options options = keeping(3, solver);
        options.scale = scale;
        const Eigen::VectorXd right =
            fit(Table(X(Eigen::seqN(0, n), repeated)), options).explained_variance();
        options.feature_weights = {1, 0, 3, 2, 1};
        Accumulator total;
        total.update(X);
        for (const Model& model :
             {fit(X, options), fit(Compressed(X).view(), options), total.fit(options)}) {
          CHECK(model.explained_variance().isApprox(right, 1e-9));
          CHECK(model.components().col(1).isZero(0));
        }
      }
    }
  }
}

TEST(an_empty_column_is_ignored_by_projection_and_recovered_as_nan) {
  const Table known = measurements(30, 4);
  Table X(30, 5);
  X << known.leftCols(2), Eigen::VectorXd::Constant(30, NAN), known.rightCols(2);
  const Model right = fit(known);
  for (const Layout layout : kLayouts) {
    const Case of(layout);
    const Stored stored(X, Type::float64, layout);
    const Model model = Model::from_bytes(fit(stored.view()).to_bytes());
    CHECK(model.n_components() == 4);
    Table Z(30, 4);
    model.project(stored.view(), Z);
    CHECK(Z.isApprox(right.project(known), 1e-9));
    const Table back = model.recover(Z);
    CHECK(back.col(2).array().isNaN().all());
    CHECK(back.rightCols(2).isApprox(known.rightCols(2), 1e-9));
    CHECK(model.hotelling_t2(stored.view()).isApprox(right.hotelling_t2(known), 1e-8));
  }
}

TEST(with_every_component_a_gap_is_filled_by_regression_on_the_other_cells) {
  const Table X = measurements(50, 2);
  const Eigen::MatrixXd C = covariance(X);
  const Model model = fit(X);
  const Eigen::VectorXd filled = model.impute(Eigen::Vector2d(70, NAN));
  CHECK(filled[0] == 70);
  CHECK_NEAR(filled[1], model.mean()[1] + C(0, 1) / C(0, 0) * (70 - model.mean()[0]), 1e-9);
}

TEST(rotated_scores_have_unit_variance_and_recover_the_same_rows) {
  const Table X = measurements(80, 7);
  const Model model = fit(X, keeping(3));
  for (const RotationMethod method : {RotationMethod::varimax, RotationMethod::promax}) {
    const Rotation rotated = model.rotate(method);
    const Table Z = rotated.project(X);
    CHECK(covariance(Z).isApprox(rotated.score_correlations(), 1e-9));
    CHECK(rotated.score_correlations().diagonal().isOnes(1e-9));
    CHECK(Table(Z * rotated.loadings()).isApprox(model.project(X) * model.components(), 1e-9));
  }
  CHECK_THROWS(std::invalid_argument, "truncate(2)", fit(X.topRows(3)).rotate());
}

TEST(cross_validation_finds_a_planted_rank_and_a_diagnosis_its_outlier) {
  Table X = planted(80, 12, {25, 20, 15}, 100) + 0.1 * noise(80, 12, 7);
  const CrossValidation found = cross_validate(X, 8);
  CHECK(found.n_components == 3);
  CHECK(found.errors.size() == 9);
  const Model model = fit(X, keeping(3));
  X(5, 2) += 3;
  const Diagnosis diagnosis = model.diagnose(X, 1e-6);
  CHECK(diagnosis.q_outlier[5] && diagnosis.q_outlier.count() == 1);
  CHECK(diagnosis.t2.isApprox(model.hotelling_t2(X), 1e-12));
}

TEST(columns_that_lie_apart_give_the_model_of_their_matrix) {
  Table X = measurements(700, 3);
  X.col(1) = X.col(1).array().round();
  const Stored first(X.col(0), Type::float64, Layout::swapped), second(X.col(1), Type::int64),
      third(X.col(2), Type::float64, Layout::gaps);
  for (const Solver solver : kSolvers) {
    check_contract(fit_columns({first.view(), second.view(), third.view()}, keeping(2, solver)),
                   Reference(X));
  }
  const Stored times(Table(X.col(1) * 0x1p54), Type::int64);
  CHECK_THROWS(std::invalid_argument, "column 1 has whole numbers",
               fit_columns({first.view(), times.view()}));
  CHECK_THROWS(std::invalid_argument, "n x 1", fit_columns({first.view(), second.rows(0, 5)}));
}

TEST(bfloat16_gives_the_model_of_its_float32_copy) {
  const RowMatrix<Eigen::bfloat16> X = measurements(60, 5).cast<Eigen::bfloat16>();
  const Model model = fit(X);
  check_contract(model, Reference(X.cast<double>()), Type::float32);
  CHECK(model.project(X).isApprox(model.project(X.cast<float>())));
}

}  // namespace
}  // namespace eigenpca::test
