// The decompositions that are more than one call into a library.
#include <Eigen/Cholesky>

#include "linalg/basis.hpp"
#include "linalg/symmetric_product.hpp"
#include "linalg/triangle_sum.hpp"
#include "linalg/tridiagonal.hpp"
#include "parts.hpp"

namespace eigenpca::test {
namespace {

TEST(cholesky_tile_by_tile_is_the_whole_factor) {
  const LowThresholds low;
  Team team(3);
  const Table A = noise(90, 53);
  const Matrix S = A.transpose() * A;
  const Matrix expected = S.llt().matrixL();
  for (const Index tile : {1, 7, 52, 53, 100}) {
    const Case of("tile", tile);
    tuning.cholesky_tile = tile;
    Matrix lower = S.triangularView<Eigen::Lower>();
    RowMatrix<float> floats = lower.cast<float>();
    CHECK(cholesky(floats, team));
    CHECK(Matrix(floats.cast<double>().triangularView<Eigen::Lower>()).isApprox(expected, 1e-5));
    CHECK(cholesky(lower, team));
    CHECK(Matrix(lower.triangularView<Eigen::Lower>()).isApprox(expected, 1e-13));
    Matrix indefinite = S;
    indefinite(50, 50) = 0;
    CHECK(!cholesky(indefinite, team));
  }
}

// Few distinct rows leave a large cluster of values at 0, where vectors found one by one repeat.
TEST(a_few_eigenvectors_in_a_cluster_are_orthonormal) {
  Team team(1);
  for (int seed = 0; seed < 3000; ++seed) {
    const Case of("seed", seed);
    const Index size = 13 + seed % 35;
    const Table patterns = (noise(2 + seed % 3, size, seed).array() > 0).cast<double>();
    const Table A = patterns.rowwise() - patterns.colwise().mean();
    const Matrix vectors = SymmetricEigen(Matrix(A.transpose() * A), team).vectors(size / 4);
    CHECK((vectors * vectors.transpose()).isIdentity(1e-10));
  }
}

// Wilkinson's matrix has pairs of values that agree to 14 digits, and the others have zero pivots.
std::vector<std::pair<const char*, Matrix>> awkward_matrices(Index size) {
  const Table A = noise(size + 9, size);
  const Matrix dense = A.transpose() * A;
  const Vector grades = Vector::LinSpaced(size, 0, -18).array().exp();
  const auto banded = [&](const std::function<double(Index)>& diagonal) {
    return table(size, size, [&](Index i, Index j) {
      return i == j ? diagonal(i) : std::abs(i - j) == 1 ? 1 : 0;
    });
  };
  return {{"dense", dense},
          {"huge", 1e290 * dense},
          {"tiny", 1e-290 * dense},
          {"graded", grades.asDiagonal() * dense * grades.asDiagonal()},
          {"graded upwards", grades.reverse().asDiagonal() * dense * grades.reverse().asDiagonal()},
          {"diagonal", Matrix(dense.diagonal().asDiagonal())},
          {"zero", Matrix::Zero(size, size)},
          {"ones", Matrix::Ones(size, size)},
          {"second difference", banded([](Index) { return 2.0; })},
          {"indefinite", banded([](Index) { return 0.0; })},
          {"Wilkinson", banded([&](Index i) { return std::abs(i - (size - 1) / 2.0); })}};
}

TEST(eigenpairs_have_small_residuals_by_either_reduction) {
  const LowThresholds low;
  Team team(3);
  for (const Index size : {13, 21, 50, 101, 150}) {
    for (const auto& [name, S] : awkward_matrices(size)) {
      for (const Index largest_fused : {0, 1000}) {
        const Case of(name, size, largest_fused);
        tuning.largest_fused_reduction = largest_fused;
        Matrix lower = S;
        lower.triangularView<Eigen::StrictlyUpper>().setConstant(std::nan(""));
        const SymmetricEigen eigen(lower, team);
        const double norm = std::max(eigen.values().cwiseAbs().maxCoeff(), 1e-300);
        for (const Matrix& V : {eigen.vectors(3), eigen.vectors(size), eigen.by_sure_way(size)}) {
          const Matrix residuals =
              V * (S / norm) - (eigen.values().head(V.rows()) / norm).asDiagonal() * V;
          CHECK_NEAR(residuals.rowwise().norm().maxCoeff<Eigen::PropagateNaN>(), 0,
                     16 * SymmetricEigen::roundoffs(size) * kRoundoff<double>);
          CHECK((V * V.transpose()).isIdentity(1e-10));
        }
      }
    }
  }
}

TEST(coarse_eigenvectors_err_no_more_than_is_said_and_not_along_the_fine_ones) {
  const LowThresholds low;
  Team team(3);
  for (const Index size : {50, 150, 400}) {
    for (const auto& [name, S] : awkward_matrices(size)) {
      const Case of(name, size);
      const SymmetricEigen eigen(S, team);
      const Matrix fine = eigen.vectors(size);
      const Matrix errors = eigen.vectors(size, 5) - fine;
      CHECK_NEAR(errors.rowwise().norm().maxCoeff<Eigen::PropagateNaN>(), 0,
                 SymmetricEigen::kCoarseError / 2);
      CHECK((errors * fine.topRows(5).transpose()).isZero(1e-10));
    }
  }
}

// Entries beside the diagonal that are 0 or tiny split the matrix, and make values repeat.
TEST(bisection_finds_every_value_on_any_number_of_threads) {
  const LowThresholds low;
  Team alone(1), several(3);
  for (int seed = 0; seed < 600; ++seed) {
    const Case of("seed", seed);
    const Index size = 2 + seed % 97;
    Tridiagonal t{noise(size, 1, seed), noise(size, 1, seed + 1000)};
    const Vector grades = Vector::LinSpaced(size, 0, -seed / 4.0).array().exp();
    if (seed % 2 == 0) t.diagonal = t.diagonal.array().round();
    if (seed % 3 == 0) t.beside = t.beside.array().round();
    if (seed % 5 == 0) t.beside *= std::pow(10.0, -seed / 20);
    if (seed % 7 == 0) t = {t.diagonal.cwiseProduct(grades), t.beside.cwiseProduct(grades)};
    t.diagonal[0] = 1;
    t.beside[size - 1] = 0;
    const Vector values = all_values(t, alone);
    // By Sylvester's law, T - xI has a positive pivot for each value above x.
    const auto count_above = [&](double x) {
      Index count = 0;
      double taken = 0;
      for (Index i = 0; i < size; ++i) {
        const double pivot = t.diagonal[i] - x - taken + 1e-200;
        count += pivot > 0 ? 1 : 0;
        taken = t.beside[i] * t.beside[i] / pivot;
      }
      return count;
    };
    const double error = 6 * kRoundoff<double> * values.cwiseAbs().maxCoeff();
    for (Index i = 0; i < size; ++i)
      CHECK(count_above(values[i] + error) <= i && i < count_above(values[i] - error));
    CHECK(std::is_sorted(values.begin(), values.end(), std::greater<>()));
    CHECK(all_values(t, several) == values);
  }
}

TEST(bisection_is_within_a_few_roundoffs_of_known_values) {
  constexpr Index size = 999;
  Team team(1);
  Tridiagonal second_difference{Vector::Zero(size), Vector::Ones(size)};
  second_difference.beside[size - 1] = 0;
  const Vector values = all_values(second_difference, team);
  for (Index i = 0; i < size; ++i) {
    const double angle = std::acos(-1.0) * (size - 1 - 2 * i) / (2 * (size + 1));
    CHECK_NEAR(values[i], 2 * std::sin(angle), 8 * kRoundoff<double>);
  }
}

TEST(vectors_of_distinct_values_are_found_one_by_one) {
  Team team(1);
  Tridiagonal t{noise(300, 1), noise(300, 1, 2)};
  t.beside[299] = 0;
  CHECK(twisted_vectors(t, all_values(t, team), team).has_value());
  t = {Vector::Ones(300), Vector::Zero(300)};
  CHECK(!twisted_vectors(t, all_values(t, team), team).has_value());
}

TEST(a_symmetric_product_reads_the_lower_triangle_alone) {
  const LowThresholds low;
  Team team(3);
  for (const Index size : {1, 47, 49, 200, 1601}) {
    const Case of(size);
    Matrix lower = noise(size, size);
    const Matrix vectors = noise(5, size, 2);
    const Matrix expected = vectors * lower.selfadjointView<Eigen::Lower>();
    lower.triangularView<Eigen::StrictlyUpper>().setConstant(std::nan(""));
    const Vector factors = random_factors(size, 1);
    CHECK(SymmetricProduct<double>(lower, factors, team)(vectors).isApprox(expected, 1e-14));
    CHECK(SymmetricProduct<float>(lower, factors, team)(vectors).isApprox(expected, 1e-6));
    CHECK(times_symmetric(vectors, lower).isApprox(expected, 1e-14));
    tuning.cached_bytes = 0;  // so that it is read in place
    const Vector ones = Vector::Ones(size);
    CHECK(SymmetricProduct<double>(lower, ones, team)(vectors).isApprox(expected, 1e-14));
  }
}

TEST(a_basis_stays_orthonormal_however_dependent_the_rows_are) {
  Team team(1);
  for (const Precision* precision : {&kFloat64, &kFloat32}) {
    for (const double apart : {1.0, 0.2, 0.05, 1e-3, 1e-12, 0.0}) {
      const Case of(precision->name, apart);
      Basis basis(90, team, RandomStream(), *precision);
      for (int step = 0; step < 8; ++step) {
        Matrix block = noise(1, 90).replicate(8, 1) + apart * noise(8, 90, step + 2);
        basis.orthonormalise(block);
        basis.append(block);
      }
      const Matrix Q = basis.combine(Matrix::Identity(64, 64));
      CHECK((Q * Q.transpose()).isIdentity(100 * precision->roundoff));
    }
  }
}

TEST(pairs_are_sorted_with_their_vectors) {
  Pairs pairs{Eigen::Vector4d(1, 4, 2, 3), Eigen::Vector4d(10, 40, 20, 30)};
  sort_pairs(pairs);
  CHECK(pairs.values == Eigen::Vector4d(4, 3, 2, 1) && pairs.vectors == 10 * pairs.values);
}

TEST(a_triangle_sum_stays_shallow_in_any_order_of_merging) {
  const LowThresholds low;
  tuning.triangles_per_level = 4;
  const Table X = noise(1000, 3);
  TriangleSum grown, merged_into_new;
  for (Index first = 0; first < X.rows(); first += 2) {
    Eigen::MatrixXd rows = X.middleRows(first, 2);
    grown.add_rows(rows, 1);
    TriangleSum fresh;
    fresh.add_rows(rows = X.middleRows(first, 2), 1);
    fresh.add(merged_into_new, 1);
    merged_into_new = fresh;
  }
  for (const TriangleSum* sum : {&grown, &merged_into_new}) {
    const Eigen::MatrixXd R = sum->total(1);
    CHECK((R.transpose() * R).isApprox(X.transpose() * X, 1e-14));
    CHECK(sum->depth() == 20 && sum->terms().size() == 4);  // 500 is 13310 in base 4
  }
}

}  // namespace
}  // namespace eigenpca::test
