// The SVD, QR and Cholesky factorisations from LAPACK. A row-major matrix is its transpose there.
#include <algorithm>
#include <vector>

#include "linalg/decompositions.hpp"
#include "linalg/lapack_call.hpp"

namespace eigenpca {

// The left vectors of the transpose overwrite it, as the rows that we want. Divide and conquer goes
// first; QR iteration is slower, but converges more surely and needs no square workspace.
Pairs right_singular_pairs(const Eigen::MatrixXd& square, int threads) {
  const int n = lapack::narrow(square.rows());
  Pairs pairs{Vector(n), square};
  int info = 1;
  const LapackTurn turn(lapack::threads_for(8.0 * n * n * n, threads));
  if (const Index size = (5 * Index{n} + 7 + 2 * lapack::kBlockColumns) * n; lapack::fits(size)) {
    const int work_size = lapack::narrow(size);
    Vector work(size);
    Matrix unwanted(n, n);
    std::vector<int> integer_work(8 * Index{n});
    EIGENPCA_BLAS(dgesdd_)("O", &n, &n, pairs.vectors.data(), &n, pairs.values.data(), nullptr, &n,
                           unwanted.data(), &n, work.data(), &work_size, integer_work.data(), &info,
                           1);
  }
  if (info != 0) {
    pairs.vectors = square;
    const int work_size = lapack::narrow((5 + 2 * lapack::kBlockColumns) * n);
    Vector work(work_size);
    EIGENPCA_BLAS(dgesvd_)("O", "N", &n, &n, pairs.vectors.data(), &n, pairs.values.data(), nullptr,
                           &n, nullptr, &n, work.data(), &work_size, &info, 1, 1);
  }
  lapack::require_success(info, "dgesvd");
  return pairs;
}

void absorb_rows(Eigen::MatrixXd& triangle, Eigen::MatrixXd& rows, int threads) {
  const int m = lapack::narrow(rows.rows());
  const int n = lapack::narrow(rows.cols());
  if (m == 0 || n == 0) return;
  const int trapezoid_rows = 0;
  const int block = std::min(n, n < 256 ? 8 : 32);
  Eigen::MatrixXd block_reflectors(block, n);
  Eigen::MatrixXd work(block, n);
  int info = 0;
  const LapackTurn turn(lapack::threads_for(2.0 * m * n * n, threads));
  EIGENPCA_BLAS(dtpqrt_)(&m, &n, &trapezoid_rows, &block, triangle.data(), &n, rows.data(), &m,
                         block_reflectors.data(), &block, work.data(), &info);
  lapack::require_success(info, "dtpqrt");
}

Vector orthonormalise_rows(Matrix& rows, int threads) {
  const int m = lapack::narrow(rows.cols());
  const int n = lapack::narrow(rows.rows());
  const int work_size = lapack::narrow(lapack::kBlockColumns * n);
  Vector work(work_size);
  Vector tau(n);
  int info = 0;
  const LapackTurn turn(lapack::threads_for(2.0 * m * n * n, threads));
  EIGENPCA_BLAS(dgeqrf_)(&m, &n, rows.data(), &m, tau.data(), work.data(), &work_size, &info);
  lapack::require_success(info, "dgeqrf");
  Vector independent = rows.diagonal().cwiseAbs();
  EIGENPCA_BLAS(dorgqr_)(&m, &n, &n, rows.data(), &m, tau.data(), work.data(), &work_size, &info);
  lapack::require_success(info, "dorgqr");
  return independent;
}

bool cholesky(RowMatrix<float>& lower) {
  const int n = lapack::narrow(lower.rows());
  int info = 0;
  const LapackTurn turn(1);
  EIGENPCA_BLAS(spotrf_)("U", &n, lower.data(), &n, &info, 1);
  lapack::require_success(std::min(info, 0), "spotrf");
  return info == 0 && lower.diagonal().allFinite();
}

// OpenBLAS's threaded dpotrf crashes on large matrices (23,000 on two threads), so it gets only the
// tiles on the diagonal. In LAPACK's terms, each step is
//   U11 = chol(S11),    U12 = U11' \ S12,    S22 -= U12'U12, a column of tiles at a time.
bool cholesky(Matrix& lower, int threads) {
  const int n = lapack::narrow(lower.rows());
  const int tile = lapack::narrow(tuning.cholesky_tile);
  const auto at = [&](int row, int col) { return &lower(col, row); };
  const double one = 1;
  const double minus_one = -1;
  const LapackTurn turn(lapack::threads_for(1.0 / 3 * n * n * n, threads));
  for (int first = 0; first < n; first += tile) {
    const int size = std::min(tile, n - first);
    int info = 0;
    EIGENPCA_BLAS(dpotrf_)("U", &size, at(first, first), &n, &info, 1);
    lapack::require_success(std::min(info, 0), "dpotrf");
    if (info != 0) return false;
    const int rest = first + size;
    for (int col = rest; col < n; col += tile) {
      const int cols = std::min(tile, n - col);
      const int rows = col + cols - rest;
      EIGENPCA_BLAS(dtrsm_)("L", "U", "T", "N", &size, &cols, &one, at(first, first), &n,
                            at(first, col), &n, 1, 1, 1, 1);
      EIGENPCA_BLAS(dgemm_)("T", "N", &rows, &cols, &size, &minus_one, at(first, rest), &n,
                            at(first, col), &n, &one, at(rest, col), &n, 1, 1);
    }
  }
  return lower.diagonal().allFinite();  // OpenBLAS lets NaN pass
}

}  // namespace eigenpca
