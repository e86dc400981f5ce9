// The passes that take sparse rows entry by entry.
#include "parts.hpp"
#include "passes/half_dense.hpp"
#include "passes/products.hpp"
#include "passes/sparse_scatter.hpp"
#include "passes/sparse_sums.hpp"
#include "passes/sweep.hpp"

namespace eigenpca::test {
namespace {

// Column j is stored in every (j + 1)-th row, so a fixed gap between counted rows would miss some.
TEST(sparse_sums_stay_short_whatever_the_period_of_the_rows) {
  const Index n = 1 << 18, cols = 40;
  const float cell = 0.1F;
  for (const Index block_rows : {1, 8, 1024}) {
    const Case of("rows in a block", block_rows);
    SparseSums<float> sums(cols);
    const LaneMatrix<float> ones = LaneMatrix<float>::Ones(block_rows, kSparseVectors);
    for (Index first = 0; first < n; first += block_rows) {
      std::vector<Index> starts{0};
      std::vector<std::int32_t> columns;
      for (Index row = first; row < first + block_rows; ++row) {
        for (int j = 0; j < cols; ++j) {
          if (row % (j + 1) == 0) columns.push_back(j);
        }
        starts.push_back(static_cast<Index>(columns.size()));
      }
      const std::vector<float> values(columns.size(), cell);
      sums.add({starts.data(), columns.data(), values.data(), block_rows}, ones.data());
    }
    for (Index j = 0; j < cols; ++j) {
      const double exact = static_cast<double>(ceil_div(n, j + 1)) * cell;
      CHECK_NEAR(sums.column(j)[kSparseVectors - 1], exact,
                 kernels::kSparseTerms / 3.0 * kRoundoff<float> * exact);
    }
  }
}

// The later columns are the more common, so none keeps its place. One is empty, and one is far.
TEST(a_half_dense_scatter_is_the_dense_one_whatever_the_threads) {
  const LowThresholds low;
  tuning.blocks_per_carry = 2;
  for (const auto& [n, d] : {std::pair{1, 3}, {300, 48}, {9000, 49}, {1100, 200}}) {
    const Table draws = noise(n, d, 2), values = noise(n, d);
    const Compressed X(table(n, d,
                             [&, d = d](Index i, Index j) {
                               return j == 1                              ? 1000 + values(i, j)
                                      : 2 * j > d * (1 + draws(i, j)) * 3 ? values(i, j)
                                                                          : 0;
                             }),
                       Type::float32);
    const Input input(X.view());
    const Values weights = n == 1 ? Values{2} : whole_weights(n);
    Centring centring{Shift::zero(d), Vector::LinSpaced(d, 1, 3), {1}};
    centring.shift.high[1] = 1000.1;
    const Matrix A = Vector::Map(weights.data(), n).cwiseSqrt().asDiagonal() *
                     (X.values().rowwise() - centring.shift.high.transpose()) *
                     centring.factor.asDiagonal();
    const Matrix expected = A.transpose() * A;
    for (const Precision* precision : {&kFloat32, &kFloat64}) {
      const Case of(n, "x", d, precision->name);
      const auto products_with = [&](int threads) {
        Team team(threads);
        const Weights counts(weights);
        const Rows rows(input, counts, team);
        return half_dense_products({rows, centring}, *precision, team);
      };
      const OuterProducts one = products_with(1), three = products_with(3);
      const Matrix found = one.lower.selfadjointView<Eigen::Lower>();
      CHECK(found.isApprox(expected, 16 * precision->roundoff));
      CHECK(found.row(0).isZero(0));
      CHECK(one.totals.squares.isApprox(expected.diagonal(), 16 * precision->roundoff));
      CHECK(one.totals.peaks.isApprox(A.cwiseAbs().colwise().maxCoeff().transpose(),
                                      4 * precision->roundoff));
      CHECK(found == Matrix(three.lower.selfadjointView<Eigen::Lower>()));
    }
  }
}

TEST(a_sparse_gram_matrix_has_its_common_columns_and_its_rare_ones) {
  const LowThresholds low;
  tuning.blocks_per_carry = 1;
  for (const double common : {0.0, 0.1, 0.6, 1.0}) {
    for (const int threads : {1, 3}) {
      const Case of("share of common columns", common, "threads", threads);
      const Index n = 130, d = 900;
      const Table draws = noise(n, d, 2), values = noise(n, d);
      const Compressed X(table(n, d, [&](Index i, Index j) {
        return draws(i, j) > (j * 7 % d < common * d ? 0 : 0.9) ? values(i, j) : 0;
      }));
      const Input input(X.view());
      Team team(threads);
      const Rows rows(input, {}, team);
      const OuterProducts products = sparse_gram(rows, Centring::identity(d), team);
      const Matrix expected = X.values() * X.values().transpose();
      CHECK(Matrix(products.lower.selfadjointView<Eigen::Lower>()).isApprox(expected, 1e-15));
      CHECK(products.totals.squares.isApprox(expected.diagonal(), 1e-15));
    }
  }
}

// Far columns lie at the edges of bands and within them, and some of their cells are not stored.
// One band is empty, and so are the first row and the last.
TEST(bands_of_sparse_columns_give_what_dense_rows_do) {
  const LowThresholds low;
  tuning.sparse_band_cols = 400;
  const Index n = 70, d = 4800;
  const Table draws = noise(n, d, 2), values = noise(n, d);
  const std::vector<Index> far{0, 399, 400, 401, 1000, 4799};
  for (const Type type : {Type::float32, Type::float64, Type::int64}) {
    const Table cells = table(n, d, [&](Index i, Index j) -> double {
      if (i == 0 || i == n - 1 || j / 400 == 5) return 0;
      if (std::binary_search(far.begin(), far.end(), j)) return 1e6 + 100 * values(i, j);
      return draws(i, j) > (j % 9 == 0 ? 0 : 0.8) ? 100 * values(i, j) : 0;
    });
    const Compressed X(cells, type);
    const Input input(X.view());
    const Values counts = whole_weights(n);
    const Weights weights(counts);
    const Vector roots = Vector::Map(counts.data(), n).cwiseSqrt();
    Centring centring{Shift::zero(d), Vector::LinSpaced(d, 1, 3), far};
    centring.shift.high(far).setConstant(1e6);
    const Matrix A = roots.asDiagonal() * (X.values().rowwise() - centring.shift.high.transpose()) *
                     centring.factor.asDiagonal();
    const Matrix U = noise(20, n);
    for (const int threads : {1, 3}) {
      const Case of(type, "threads", threads);
      Team team(threads);
      const Rows rows(input, weights, team);
      CHECK(Sweep::sparse_in_bands(rows, centring, 1, 1, team).bands >= 12);
      const ColumnTotals totals = column_totals(rows, centring, team);
      const Vector squares = A.colwise().squaredNorm();
      CHECK(((totals.squares - squares).array().abs() <= 1e-14 * squares.array()).all());
      CHECK(totals.sums.isApprox(A.transpose() * roots, 1e-14));
      CHECK(totals.peaks.isApprox(A.cwiseAbs().colwise().maxCoeff().transpose(), 1e-15));
      CHECK(combine_rows({rows, centring}, U, team).isApprox(U * A, 1e-14));
      const Matrix gram = A * A.transpose();
      CHECK(normal_product({rows, centring, true}, U, kFloat32, team).isApprox(U * gram, 1e-6));
      const Matrix lower = sparse_gram(rows, centring, team).lower;
      CHECK(Matrix(lower.selfadjointView<Eigen::Lower>()).isApprox(gram, 1e-14));
    }
  }
}

TEST(a_sparse_gram_matrix_of_equal_products_does_not_drift) {
  const Index n = 40, d = 1 << 19;
  const double cell = 0.1;
  Eigen::SparseMatrix<double, Eigen::RowMajor> X(n, d);
  X.reserve(2 * d);
  for (Index i = 0; i < n; ++i) {
    X.startVec(i);
    for (Index j = 0; i % 30 == 0 && j < d; ++j) X.insertBack(i, j) = i == 0 ? 1 : cell;
  }
  X.finalize();
  const Input input(X);
  Team team(2);
  const OuterProducts products = sparse_gram(Rows(input, {}, team), Centring::identity(d), team);
  CHECK_NEAR(products.lower(30, 0) / d, cell, 100 * kRoundoff<double> * cell);
  CHECK_NEAR(products.totals.squares[30] / d, cell * cell, 4 * kRoundoff<double> * cell * cell);
}

}  // namespace
}  // namespace eigenpca::test
