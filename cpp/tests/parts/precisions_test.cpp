// Each precision of a scatter: whole numbers are exact, coarse ones err no more than they say, and
// the forecast picks one that will do.
#include <Eigen/Cholesky>
#include <cmath>

#include "linalg/packed.hpp"
#include "parts.hpp"
#include "passes/half_dense.hpp"
#include "passes/scatter.hpp"
#include "passes/whole_numbers.hpp"
#include "random.hpp"
#include "solvers/forecast.hpp"
#include "stream/stream.hpp"

namespace eigenpca::test {
namespace {

void require_integer_kernels() {
  if (!kernels::has_integer_kernels()) skip("this set has no integer kernels");
}

Table whole_numbers(Index n, Index d, double least, double greatest) {
  return (least + (greatest - least) / 120 * measurements(n, d).array()).round();
}

// Counts, bytes and readings about a large offset, in turn too large for each kind of word.
TEST(whole_numbers_of_any_type_have_an_exact_scatter) {
  require_integer_kernels();
  const LowThresholds low;
  tuning.least_integer_width = tuning.always_private_width = 0;
  for (const auto& [least, greatest] : {std::pair{0, 3}, {0, 255}, {-100, 100}, {30000, 32000}}) {
    for (const Type type : {Type::int16, Type::int32, Type::int64, Type::float32, Type::float64}) {
      for (const int variant : {0, 1, 2, 3}) {
        const Case of(least, "to", greatest, type, "variant", variant);
        tuning.private_bytes = variant == 3 ? 0 : Tuning().private_bytes;
        const Table cells = whole_numbers(1100, 99, least, greatest);
        const Stored X(cells, type, variant == 1 ? Layout::columns : Layout::rows);
        const Input input(X.view());
        const Values counts = variant >= 2 ? whole_weights(1100) : Values(1100, 1);
        Team team(2);
        const Weights weights = variant >= 2 ? Weights(counts) : Weights();
        const Rows rows(input, weights, team);
        CHECK(has_integer_products(rows, true));
        const Centring centring = whole_centring(rows, true, guess_centring(rows, true).shift);
        const OuterProducts products = outer_products({rows, centring}, kInteger, team);
        const Table Y = cells.rowwise() - centring.shift.high.transpose();
        const Matrix expected = Y.transpose() * Vector::Map(counts.data(), 1100).asDiagonal() * Y;
        CHECK(!products.has_used_float64);
        CHECK(Matrix(products.lower.selfadjointView<Eigen::Lower>()) == expected);
      }
    }
  }
}

TEST(a_cell_that_the_sample_missed_costs_no_accuracy) {
  require_integer_kernels();
  const LowThresholds low;
  tuning.least_integer_width = 0;
  for (const auto& [n, d] : {std::pair{1100, 12}, {12, 1100}}) {
    for (const double odd : {16.0, -1.0, 2 + 1e-7, 50000.0, 1e9, 1e50}) {
      for (const int variant : {0, 1, 2}) {
        const Case of(n, "x", d, "cell", odd, "variant", variant);
        Table X = whole_numbers(n, d, 0, 3);
        X(n - 1, d - 1) = odd;
        Options options = keeping(4);
        options.center = variant != 1;
        if (variant == 2) options.weights = whole_weights(n);
        const Model model = fit(X, options);
        CHECK(model.report().attempts.front().precision == "integer");
        check_contract(model, Reference(X, options));
      }
    }
  }
}

TEST(wide_whole_numbers_are_centred_after_their_products) {
  for (const Type type : {Type::boolean, Type::int8, Type::uint8}) {
    for (const bool is_nearly_constant : {false, true}) {
      const Case of(type, is_nearly_constant);
      Table cells = whole_numbers(20, 700, 0, type == Type::boolean ? 1 : 14);
      if (is_nearly_constant) cells.rightCols(697).setConstant(type == Type::boolean ? 1 : 15);
      const Stored X(cells, type);
      Options options = keeping(2);
      options.weights = Vector(table(20, 1, [](Index i, Index) { return i % 7 / 3.0; }));
      const Model model = fit(X.view(), options);
      CHECK(path_of(model.report()) == "eigenvectors of the Gram matrix (integer)");
      check_contract(model, Reference(X.values(), options), type);
    }
  }
}

std::vector<std::pair<const char*, Table>> structured_rows(Index n, Index d) {
  Random random(3);
  const Table smooth = planted(n, d, falling(d, 0.05));
  Table spiked = smooth, sorted = smooth, one_row = smooth, two_rows = smooth;
  for (Index i = 0; i < n; i += 128) spiked.row(i).head(2).array() += 3;
  sorted.topRows(n / 50) *= 30;
  one_row.row(n / 3) *= 3000;
  two_rows.middleRows(30, 2) = 1000 * smooth.row(0).replicate(2, 1);
  const Table levels = noise(7, d);
  return {
      {"smooth", smooth},
      {"a dominant direction", smooth + 0.1 * noise(n, 1).replicate(1, d)},
      {"spikes in two columns", spiked},
      {"a loud stretch", sorted},
      {"one huge row", one_row},
      {"two huge rows", two_rows},
      {"slow waves", table(n, d, [](Index i, Index j) { return std::sin(1e-3 * i * (j + 1)); })},
      {"each row and its negative",
       table(n, d, [&](Index i, Index j) { return (i % 2 - 0.5) * smooth(i / 2, j); })},
      {"equal columns", noise(n, 1).replicate(1, d) + 1e-3 * noise(n, d, 2)},
      {"two values", 0.3 * (smooth.array() > 0).cast<double>()},
      {"seven rows in turn", table(n, d, [&](Index i, Index j) { return levels(i % 7, j); })},
      {"one-hot", table(n, d, [&](Index i, Index j) { return i % d == j ? 0.7 : 0; })},
      {"units far apart",
       smooth * Vector::LinSpaced(d, 0, -8).array().exp().matrix().asDiagonal()}};
}

// The centred rows A, their scatter S and its values.
class Truth {
 public:
  Truth(const Table& X, Team& team)
      : A(X.rowwise() - X.colwise().mean()),
        S(A.transpose() * A),
        truth(SymmetricEigen(S, team).values()) {}

  // With this many of the next values known.
  void check_estimates(const Scatter& scatter, Index n_next, Team& team) const {
    constexpr Index count = 24;
    const SymmetricEigen eigen(scatter.lower, team);
    const Vector& values = eigen.values();
    const Matrix V = eigen.vectors(count);
    const PairErrors errors =
        scatter.error.of_pairs(values.head(count), V, values.segment(count, n_next));
    const Matrix E = Matrix(scatter.lower.selfadjointView<Eigen::Lower>()) - S;
    // The norm leaves out the rounding of the columns' factors F, which gives F S + S F. Its
    // share is what least squares finds; F must be within a roundoff.
    Matrix normal = S.cwiseAbs2();
    normal.diagonal() += S.cwiseAbs2().rowwise().sum();
    const Vector unit = normal.diagonal().cwiseSqrt().cwiseInverse();
    const Vector F =
        (unit.asDiagonal() * (unit.asDiagonal() * normal * unit.asDiagonal())
                                 .llt()
                                 .solve(unit.cwiseProduct(S.cwiseProduct(E).rowwise().sum())))
            .cwiseMax(-kRoundoff<float>)
            .cwiseMin(kRoundoff<float>);
    const Matrix rest = E - F.asDiagonal() * S - S * F.asDiagonal();
    CHECK(std::min(SymmetricEigen(E, team).values().cwiseAbs().maxCoeff(),
                   SymmetricEigen(rest, team).values().cwiseAbs().maxCoeff()) <=
          scatter.error.norm().total());
    for (Index i = 0; i < count; ++i) {
      const Case in("pair", i);
      CHECK_NEAR(values[i], truth[i], errors.values[i]);
      CHECK_NEAR((V.row(i) * S).dot(V.row(i)), truth[i], errors.values[i]);
      CHECK_NEAR((V.row(i) * E).norm(), 0, errors.residuals[i]);
      CHECK_NEAR((V.row(i) * E * A.transpose()).norm() / std::sqrt(truth[0]), 0,
                 errors.long_residuals[i]);
    }
  }

 private:
  Table A;
  Matrix S;
  Vector truth;
};

TEST(a_coarse_scatter_harms_no_pair_more_than_its_estimate) {
  const LowThresholds low;
  Team team(2);
  for (const auto& [n, d] : {std::pair{6000, 48}, {1000, 128}})
    for (const auto& [name, cells] : structured_rows(n, d)) {
      const Stored X(cells, Type::float32);
      const Input input(X.view());
      const Rows rows(input, {}, team);
      const Truth truth(X.values(), team);
      for (const Precision* precision : {&kFloat32, &kInt16}) {
        for (int seed = 0; seed < (precision == &kFloat32 ? 10 : 5); ++seed) {
          const Case of(name, d, precision->name, "seed", seed);
          tuning.least_balanced_products = seed < 5 ? d : 0;
          truth.check_estimates(Scatter::about_mean(rows, true, *precision, team, seed),
                                1 + 3 * (seed % 5), team);
        }
      }
    }
}

// Its columns are not centred beforehand, and some have only a few entries.
TEST(a_half_dense_scatter_harms_no_pair_more_than_its_estimate) {
  constexpr Index n = 5000, d = 160;
  const LowThresholds low;
  Team team(2);
  const Table draws = noise(n, d, 3);
  const Table is_stored =
      table(n, d, [&](Index i, Index j) { return (1 + draws(i, j)) / 2 < std::exp(-0.04 * j); });
  for (const auto& [name, cells] : structured_rows(n, d)) {
    for (const double offset : {0.0, 0.7}) {
      const Compressed X((cells.array() + offset) * is_stored.array(), Type::float32);
      const Input input(X.view());
      const Rows rows(input, {}, team);
      if (has_sparse_scatter(rows, false, kFloat32)) continue;
      CHECK(std::isfinite(half_dense_cost(rows, kFloat32)));
      const Truth truth(X.values(), team);
      for (int seed = 0; seed < 3; ++seed) {
        const Case of(name, "offset", offset, "seed", seed);
        truth.check_estimates(Scatter::about_mean(rows, true, kFloat32, team, seed), 1 + 3 * seed,
                              team);
      }
    }
  }
}

TEST(a_balanced_scatter_is_as_accurate_for_a_short_column_as_for_a_long_one) {
  constexpr Index n = 1300, d = 170;
  Team team(2);
  for (auto [name, cells] : structured_rows(n, d)) {
    const Case of(name);
    cells *= Vector::LinSpaced(d, 40, -40).array().exp().matrix().asDiagonal();
    cells.col(5).setZero();
    cells.col(9).head(600).setZero();
    const Input input(cells);
    const Scatter scatter = Scatter::about_mean(Rows(input, {}, team), false, kFloat64, team);
    const Table A = cells * scatter.factors.asDiagonal();
    const Matrix S = A.transpose() * A;
    const Vector lengths = S.diagonal().cwiseSqrt();
    const Matrix E = Matrix(scatter.lower.selfadjointView<Eigen::Lower>()) - S;
    CHECK((E.array().abs() <= 256 * kRoundoff<double> * (lengths * lengths.transpose()).array())
              .all());
  }
}

TEST(loud_columns_get_a_second_word_wherever_they_lie) {
  require_integer_kernels();
  const LowThresholds low;
  tuning.always_private_width = 0;
  constexpr Index d = 420;
  const std::vector<Index> loud{0, 191, 192, 300, d - 1};
  for (const Index n : {1, 511, 1537}) {
    for (const double private_bytes : {0.0, 1e9}) {
      const Case of(n, "rows", private_bytes, "private bytes");
      tuning.private_bytes = private_bytes;
      Table cells = noise(n, d);
      for (const Index j : loud) cells.col(j) = 1000 * noise(n, 1, 2) + 300 * cells.col(j);
      const Stored X(cells, Type::float32);
      const Input input(X.view());
      Team team(2);
      const Rows rows(input, {}, team);
      const OuterProducts products = outer_products({rows, Centring::identity(d)}, kInt16, team);
      const Matrix S = X.values().transpose() * X.values();
      const Matrix E = Matrix(products.lower.selfadjointView<Eigen::Lower>()) - S;
      const Vector& g = products.cell_variances.greatest;
      for (const Index j : loud) {
        CHECK(g[j] < 1e-11 * S(j, j) / n);
        for (Index i = 0; i < d; ++i) {
          CHECK_NEAR(E(i, j), 0,
                     5 * std::sqrt(g[i] * S(j, j) + g[j] * S(i, i)) +
                         4 * kRoundoff<float> * std::sqrt(S(i, i) * S(j, j)));
        }
      }
    }
  }
}

// Beside a spike in each block, the other rows span under a step. They share a signal with a weaker
// part of the spikes, either in a few loud columns or in all.
TEST(faint_rows_beside_spikes_harm_no_pair_more_than_its_estimate) {
  require_integer_kernels();
  constexpr Index n = 100'000, d = 192;
  Team team(2);
  const Table signal = noise(n, 1), spikes = noise(n, 2, 2);
  for (const Index spiky : {Index{8}, d}) {
    const Case of(spiky, "columns with spikes");
    const Stored X(table(n, d,
                         [&](Index i, Index j) {
                           if (j >= spiky) return 0.0;
                           if (i % 512 != 300) return 0.012 * signal(i, 0);
                           return ((spikes(i, 0) > 0) == (j % 2 == 0) ? 1000 : -1000) +
                                  50 * spikes(i, 1);
                         }),
                   Type::float32);
    const Input input(X.view());
    const Scatter scatter = Scatter::about_mean(Rows(input, {}, team), false, kInt16, team);
    const Matrix S = X.values().transpose() * X.values();
    const SymmetricEigen eigen(scatter.lower, team);
    const PairErrors errors = scatter.error.of_pairs(eigen.values().head(2), eigen.vectors(2),
                                                     eigen.values().segment(2, 1));
    CHECK_NEAR(eigen.values()[1], SymmetricEigen(S, team).values()[1], errors.values[1]);
    // With a second word, the faint rows are all there. The spikes cancel along their signal.
    const Matrix E = Matrix(scatter.lower.selfadjointView<Eigen::Lower>()) - S;
    if (spiky < d) CHECK_NEAR(E.sum(), 0, std::pow(0.012 * spiky, 2) * signal.squaredNorm() / 8);
  }
}

// Just below the last value wanted lies a cluster, or one value and then a cluster.
TEST(a_cluster_below_the_last_pair_harms_it_no_more_than_its_estimate) {
  require_integer_kernels();
  constexpr Index n = 1500, d = 200, count = 4;
  Team team(2);
  for (const Index cluster : {1, 12, 60, 190}) {
    for (const double gap : {0.0, 1e-5, 1e-4, 1e-3}) {
      for (const double further : {0.0, 1e-4, 1e-2}) {
        const Case of(cluster, "values at", gap, "and", further);
        Values singular{3, 2, 1.5, 1, 1 - gap};
        singular.resize(singular.size() + cluster, 1 - gap - further);
        const Stored X(planted(n, d, singular), Type::float32);
        const Input input(X.view());
        const Scatter scatter = Scatter::about_mean(Rows(input, {}, team), false, kInt16, team);
        const Matrix S = X.values().transpose() * X.values();
        const Vector truth = SymmetricEigen(S, team).values();
        const SymmetricEigen eigen(scatter.lower, team);
        const Matrix V = eigen.vectors(count);
        const PairErrors errors =
            scatter.error.of_pairs(eigen.values().head(count), V, eigen.values().segment(count, 8));
        CHECK_NEAR(eigen.values()[count - 1], truth[count - 1], errors.values[count - 1]);
        CHECK_NEAR((V.row(count - 1) * S).dot(V.row(count - 1)), truth[count - 1],
                   errors.values[count - 1]);
      }
    }
  }
}

TEST(lanczos_on_the_rows_starts_in_the_coarsest_precision_that_will_do) {
  const LowThresholds low;
  tuning.forecast_fraction = HUGE_VAL;
  for (const auto& [first, expected] :
       {std::pair{1.0, "float32"}, {20, "float32"}, {300, "float64"}}) {
    const Case of("first singular value", first);
    Values singular = falling(60, 0.1);
    singular[0] = first;
    const Stored X(planted(3000, 600, singular), Type::float32);
    const Options options = keeping(6, Solver::krylov);
    const Model model = fit(X.view(), options);
    const Case by(path_of(model.report()));
    CHECK(model.report().attempts.size() == 1 && model.report().precision == expected);
    check_contract(model, by_dense_route(X.values(), options), Type::float32);
  }
}

TEST(the_forecast_tells_noise_from_many_weak_components) {
  Team team(2);
  const auto is_flat = [&](const Table& cells) {
    const Input input(cells);
    const Rows rows(input, {}, team);
    const Job job = job_for(rows, 40);
    return Forecast::of(job, false, HUGE_VAL, team).value().is_flat();
  };
  const Index n = 400, d = 1500;
  const auto factors = [&](Index count) -> Table {
    return noise(n, count, 2) * noise(count, d, 3);
  };
  CHECK(is_flat(noise(n, d)));
  CHECK(is_flat(noise(n, d) + factors(5)));
  CHECK(!is_flat(noise(n, d) + 0.12 * factors(40)));
  CHECK(!is_flat(noise(n, d) + factors(40)));
}

// The first row has a spike, so the guess at the mean is far off; but only along the first pair.
TEST(a_huge_feature_does_not_raise_the_estimate_of_the_last_pair) {
  constexpr Index count = 20;
  Table cells = planted(20000, 48, falling(48, 0.1));
  for (Index i = 0; i < cells.rows(); i += 125) cells(i, 0) += 2;
  const Stored X(cells, Type::float32);
  const Input input(X.view());
  Team team(2);
  const Scatter scatter = Scatter::about_mean(Rows(input, {}, team), true, kFloat32, team);
  const SymmetricEigen eigen(scatter.lower, team);
  const double last = eigen.values()[count - 1];
  const PairErrors errors = scatter.error.of_pairs(eigen.values().head(count), eigen.vectors(count),
                                                   Vector::Constant(1, last * (1 - 1e-4)));
  CHECK_NEAR(errors.values[count - 1], 0, 1e-5 * last);
}

TEST(the_forecast_picks_the_coarsest_precision_that_will_do) {
  require_rounding();
  const LowThresholds low;
  tuning.least_rounded_width = 0;
  tuning.forecast_fraction = HUGE_VAL;
  for (const auto& [last, expected] :
       {std::pair{0.5, "int16"}, {0.03, "float32"}, {1e-4, "float64"}}) {
    const Case of("last value", last);
    const Stored X(planted(20000, 40, falling(6, last)), Type::float32);
    const Options options = keeping(6, Solver::covariance);
    const Model model = fit(X.view(), options);
    const Case by(path_of(model.report()));
    CHECK(model.report().attempts.size() == 1 && model.report().precision == expected);
    check_contract(model, by_dense_route(X.values(), options), Type::float32);
  }
}

TEST(sixteen_bits_give_way_to_float32_after_an_outlier_that_was_not_foreseen) {
  require_rounding();
  const LowThresholds low;
  tuning.least_rounded_width = 0;
  tuning.forecast_fraction = HUGE_VAL;
  Table cells = planted(20000, 40, falling(6, 0.5));
  cells.row(19999).setConstant(0.3);
  const Stored X(cells, Type::float32);
  const Options options = keeping(6, Solver::covariance);
  const Model model = fit(X.view(), options);
  const Case by(path_of(model.report()));
  CHECK(contains(path_of(model.report()), "(int16); eigenvectors of the covariance (float32)"));
  check_contract(model, by_dense_route(X.values(), options), Type::float32);
}

// The difference of two loud columns has a far larger error than the other pairs.
TEST(one_unsure_pair_is_measured_rather_than_the_pass_thrown_away) {
  const LowThresholds low;
  tuning.forecast_fraction = 0;
  constexpr Index n = 20000, d = 48;
  int measured = 0;
  for (const double loudness : {9, 10, 11, 12, 13, 14, 16, 20, 25}) {
    const Case of("loudness", loudness);
    Table cells = noise(n, d) * Vector::LinSpaced(d, 1, 0.2).asDiagonal();
    cells.leftCols(2).colwise() += loudness * noise(n, 1, 2).col(0);
    const Stored X(cells, Type::float32);
    const Options options = keeping(8, Solver::covariance);
    const Model model = fit(X.view(), options);
    check_contract(model, by_dense_route(X.values(), options), Type::float32);
    measured += model.report().precision == "float32" && model.report().passes == 3 ? 1 : 0;
  }
  CHECK(measured >= 3);
}

// The least eigenvalue of the columns' correlations is about 1 / (1 + common^2).
TEST(a_stream_of_correlated_columns_takes_float32_as_far_as_all_components_allow) {
  const Index n = 6000, d = 64, batches = 10;
  for (const double common : {3.0, 6.0, 12.0, 60.0}) {
    const Case of("common", common);
    const Stored X(noise(batches * n, d).colwise() + common * noise(batches * n, 1, 2).col(0),
                   Type::float32);
    Accumulator total;
    for (Index batch = 0; batch < batches; ++batch) total.update(X.rows(batch * n, n));
    if (common != 12) CHECK((total.fit().report().precision == "float32") == (common < 12));
    // A copy's errors are the same, and so add up in full.
    total.merge(Accumulator(total));
    Options options = keeping(d);
    options.scale = true;
    const Model model = total.fit(options);
    options.weights = Values(batches * n, 2);
    check_contract(model, by_dense_route(X.values(), options), Type::float32);
  }
}

// Beside a spike, float32 drops the terms of one kind of batch and rounds up those of the other.
// The two errors' traces cancel, but they lie in different directions and both grow.
TEST(a_stream_adds_up_biases_of_either_sign) {
  const Index n = 4096, d = 128;
  const Table spikes = noise(n, d), signs = noise(n, 1, 2);
  const auto batch = [&](Index kind) {
    return table(n, d, [&](Index i, Index j) {
      if (i % 256 == 0) return std::copysign(1.0, spikes(i, j));
      const double size = std::sqrt((kind == 0 ? 0.45 : 1) * kRoundoff<float>);
      return std::copysign(size, kind * j % 2 == 0 ? signs(i, 0) : -signs(i, 0));
    });
  };
  const Stored first(noise(8 * n, d, 3), Type::float32);
  const Stored kinds[]{{batch(0), Type::float32}, {batch(1), Type::float32}};
  Stream stream;
  Team team(2);
  Matrix S = Matrix::Zero(d, d);
  Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(d);
  for (Index turn = 0; turn <= 40; ++turn) {
    const Stored& X = turn == 0 ? first : kinds[turn % 2];
    const Input input(X.view());
    stream.update(Rows(input, {}, team), {}, team);
    S += multiply(X.values().transpose(), X.values(), team);
    sums += X.values().colwise().sum();
  }
  const Matrix E = stream.sum.lower - (S - sums.transpose() * sums / stream.summary.weight);
  CHECK(!stream.sum.error.random.isZero(0));
  CHECK(SymmetricEigen(E, team).values().cwiseAbs().maxCoeff() <=
        stream.sum.error.total().minCoeff());
}

// Every two rows of a column lie on the same circle, so without a factor for each block all blocks
// would have the same bias.
TEST(sixteen_bits_leave_no_bias_in_columns_of_two_values) {
  require_integer_kernels();
  constexpr Index n = 400'000, d = 32;
  const Table signs = noise(n, 1);
  const Stored X(table(n, d,
                       [&](Index i, Index j) {
                         return i % 512 == 7 ? (j % 2 == 0 ? 1.0 : -1.0)
                                             : std::copysign(0.005 + j * 1e-4, signs(i, 0));
                       }),
                 Type::float32);
  const Input input(X.view());
  Team team(2);
  const OuterProducts products =
      outer_products({Rows(input, {}, team), Centring::identity(d)}, kInt16, team);
  const Matrix S = X.values().transpose() * X.values();
  const Vector& g = products.cell_variances.greatest;
  double squares = 0;  // of the errors, each over its variance
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < i; ++j)
      squares += std::pow(products.lower(i, j) - S(i, j), 2) / (g[i] * S(j, j) + g[j] * S(i, i));
  }
  CHECK_NEAR(squares / (d * (d - 1) / 2.0), 1, 0.6);
}

TEST(a_stream_spends_no_float32_pass_that_it_would_throw_away) {
  const Index n = 6000, d = 64;
  const auto passes_over = [&](const Table& cells, std::optional<Index> max_components) {
    const Stored X(cells, Type::float32);
    Stream stream;
    stream.summary.max_components = max_components;
    std::vector<Index> passes;
    for (Index first = 0; first < cells.rows(); first += n) {
      const Input input(X.rows(first, n));
      Team team(1);
      stream.update(Rows(input, {}, team), {}, team);
      passes.push_back(team.passes());
    }
    return std::pair(passes, !stream.sum.error.random.isZero(0));
  };
  // Float32 takes a second pass for its check.
  const auto in_float32 = std::pair(std::vector<Index>(5, 2), true);
  const Table independent = noise(5 * n, d);
  const Table alike = independent.colwise() + 10 * noise(5 * n, 1, 2).col(0);
  CHECK(passes_over(independent, {}) == in_float32);
  CHECK(passes_over(alike, 1) == in_float32);
  // Only the first batch cannot know better.
  CHECK(passes_over(alike, {}) == std::pair(std::vector<Index>{3, 1, 1, 1, 1}, false));
}

}  // namespace
}  // namespace eigenpca::test
