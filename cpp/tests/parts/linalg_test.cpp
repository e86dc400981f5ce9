// The decompositions that are more than one call into a library.
#include <Eigen/Cholesky>

#include "linalg/triangle_sum.hpp"
#include "parts.hpp"

namespace eigenpca::test {
namespace {

TEST(cholesky_tile_by_tile_is_the_whole_factor) {
  const LowThresholds low;
  const Table A = noise(90, 53);
  const Matrix S = A.transpose() * A;
  const Matrix expected = S.llt().matrixL();
  for (const Index tile : {1, 7, 52, 53, 100}) {
    const Case of("tile", tile);
    tuning.cholesky_tile = tile;
    Matrix lower = S.triangularView<Eigen::Lower>();
    CHECK(cholesky(lower, 2));
    CHECK(Matrix(lower.triangularView<Eigen::Lower>()).isApprox(expected, 1e-13));
    Matrix indefinite = S;
    indefinite(50, 50) = 0;
    CHECK(!cholesky(indefinite, 2));
  }
}

// Few distinct rows leave a large cluster of values at 0, where inverse iteration repeats itself.
TEST(a_few_eigenvectors_in_a_cluster_are_orthonormal) {
  for (int seed = 0; seed < 3000; ++seed) {
    const Case of("seed", seed);
    const Index size = 13 + seed % 35;
    const Table patterns = (noise(2 + seed % 3, size, seed).array() > 0).cast<double>();
    const Table A = patterns.rowwise() - patterns.colwise().mean();
    const Matrix vectors = SymmetricEigen(A.transpose() * A, 1).vectors(size / 4);
    CHECK((vectors * vectors.transpose()).isIdentity(1e-10));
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
