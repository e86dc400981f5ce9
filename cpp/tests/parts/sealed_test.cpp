// A sealed stream rounds rows that it will never see again, so its bound must survive any later
// ones.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <cmath>

#include "parts.hpp"
#include "stream/rounded_batch.hpp"

namespace eigenpca::test {
namespace {

constexpr Index kRows = 48'000, kBatchRows = 2000, kCols = 192, kCount = 4;

// The first few variances are near each other, and the rest fall as 1/i.
Table falling_rows() {
  const Vector deviations = (4 + Vector::LinSpaced(kCols, 0, kCols - 1).array()).rsqrt();
  const Matrix axes = Matrix(noise(kCols, kCols, 2)).householderQr().householderQ();
  return noise(kRows, kCols) * deviations.asDiagonal() * axes;
}

Accumulator sealed_with(const Stored& X, const Values& weights = {}) {
  require_rounding();
  Accumulator total(kCount);
  total.seal();
  for (Index first = 0; first < kRows; first += kBatchRows) {
    total.update(X.rows(first, kBatchRows),
                 weights.empty() ? Weights() : Weights(Vector::Map(&weights[first], kBatchRows)));
  }
  return total;
}

void check_fit(const Accumulator& total, const Table& X, Options options,
               const Values& weights = {}) {
  const Model model = total.fit(options);
  CHECK(model.report().precision == "int16");
  if (!weights.empty()) options.weights = weights;
  check_contract(model, by_dense_route(X, options), Type::float32);
}

TEST(a_sealed_stream_keeps_the_contract_in_sixteen_bits) {
  const Table smooth = falling_rows();
  Table drifting = smooth.array() + 1000, some_constant = smooth;
  drifting.col(3) += Vector::LinSpaced(kRows, 0, 0.3);
  some_constant.col(0).setConstant(0.1);
  some_constant.col(1).tail(kRows - 100).setZero();
  for (const auto& [name, cells] :
       {std::pair{"smooth", smooth},
        {"drifting about a large mean", drifting},
        {"constant in all rows, or in a batch", some_constant},
        {"two values", Table(0.3 * (smooth.array() > 0).cast<double>())},
        {"of low rank", Table(smooth.leftCols(6) * noise(6, kCols, 3))}}) {
    const Stored X(cells, Type::float32);
    for (const Values& weights : {Values(), whole_weights(kRows)}) {
      const Case of(name, weights.empty() ? "" : "weighted");
      const Accumulator total = sealed_with(X, weights);
      check_fit(total, X.values(), keeping(kCount), weights);
      if (weights.empty()) check_fit(total, X.values(), keeping(kCount, Solver::svd));
    }
  }
}

// The rounding then picks the vectors from all directions, and moves their values by its whole
// norm.
TEST(a_sealed_stream_survives_rows_that_lift_every_value_to_the_last_one) {
  const Stored X(falling_rows(), Type::float32);
  Accumulator total = sealed_with(X);
  const Eigen::RowVectorXd mean = X.values().colwise().mean();
  const Table A = X.values().rowwise() - mean;
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(A.transpose() * A);
  const Vector lacking =
      (eigen.eigenvalues()[kCols - kCount] - eigen.eigenvalues().array()).max(0.0);
  const Table half = (lacking / 2).cwiseSqrt().asDiagonal() * eigen.eigenvectors().transpose();
  Table all(kRows + 2 * kCols, kCols);
  all << X.values(), half.rowwise() + mean, (-half).rowwise() + mean;
  total.update(all.bottomRows(2 * kCols));
  check_fit(total, all, keeping(kCount));
}

TEST(a_sealed_stream_survives_huge_rows_that_it_cannot_add_to_its_scatter) {
  const Stored X(falling_rows(), Type::float32);
  Accumulator total = sealed_with(X);
  Table all(kRows + kBatchRows, kCols);
  all << X.values(), X.values().topRows(kBatchRows);
  all.row(kRows + 7) *= 1e9;
  total.update(all.bottomRows(kBatchRows));
  const Model model = total.fit(keeping(kCount));
  Options options = keeping(kCount, Solver::svd);
  const Vector expected = fit(all, options).singular_values();
  for (Index i = 0; i < kCount; ++i)
    CHECK_NEAR(model.singular_values()[i], expected[i], 1e-5 * expected[i]);
}

// As when a few rows are streamed for many epochs.
TEST(equal_batches_are_rounded_independently) {
  require_rounding();
  constexpr int times = 400;
  const Table spikes = table(1024, kCols, [](Index i, Index j) { return i % 512 == j ? 12 : 0; });
  const Stored X(noise(1024, kCols) + spikes, Type::float32);
  const Input input(X.view());
  Team team(1);
  const Rows rows(input, {}, team);
  const Matrix exact = X.values().transpose() * X.values();
  Matrix errors = Matrix::Zero(kCols, kCols);
  double squares = 0;
  for (int seed = 0; seed < times; ++seed) {
    const auto batch = rounded_batch(rows, Shift::zero(kCols), 0, seed, team);
    CHECK(batch.has_value());
    const Matrix error = (batch->addend.lower - exact).triangularView<Eigen::StrictlyLower>();
    errors += error;
    squares += error.squaredNorm();
  }
  CHECK_NEAR(errors.squaredNorm() / squares, 1, 0.1);
}

TEST(a_sealed_stream_does_not_round_away_the_discarded_values) {
  Table cells = 3e-4 * noise(kRows, kCols);
  cells.leftCols(kCount) *= 1 / 3e-4;
  const Stored X(cells, Type::float32);
  const double expected = fit(X.view(), keeping(kCount)).q_limit();
  CHECK_NEAR(sealed_with(X).fit().q_limit(), expected, 1e-3 * expected);
}

TEST(a_sealed_stream_refuses_what_it_gave_up) {
  Accumulator total(2), other;
  total.update(noise(10, 3));
  total.seal();
  Options scaled = keeping(2), weighted = scaled;
  scaled.scale = true;
  weighted.feature_weights = {1, 2, 3};
  CHECK_THROWS(std::invalid_argument, "neither scale nor", total.fit(scaled));
  CHECK_THROWS(std::invalid_argument, "neither scale nor", total.fit(weighted));
  CHECK_THROWS(std::logic_error, "merged or saved", total.to_bytes());
  CHECK_THROWS(std::logic_error, "merged or saved", total.merge(other));
  CHECK_THROWS(std::logic_error, "merged or saved", other.merge(total));
  CHECK(total.fit().n_components() == 2);
}

}  // namespace
}  // namespace eigenpca::test
