// The SVD, QR and Cholesky factorisations from LAPACK. A row-major matrix is its transpose there.
#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "linalg/decompositions.hpp"
#include "linalg/lapack_call.hpp"

namespace eigenpca {
namespace {

// Along a side of a Cholesky factorisation. Larger tiles multiply faster.
constexpr Index kMostTiles = 16;

template <class T, class InFloat, class InDouble>
auto in_type(InFloat in_float, InDouble in_double) {
  return std::get<std::is_same_v<T, float> ? 0 : 1>(std::pair(in_float, in_double));
}

}  // namespace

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

// The team shares out the tiles, since OpenBLAS's own threads would spin on afterwards, and its
// threaded dpotrf crashes on large matrices (23,000 on two threads). In LAPACK's terms, each step
// is
//   U11 = chol(S11),    U12 = U11' \ S12,    S22 -= U12'U12, a column of tiles at a time.
template <class T>
bool cholesky(RowMatrix<T>& lower, Team& team) {
  const auto potrf = in_type<T>(EIGENPCA_BLAS(spotrf_), EIGENPCA_BLAS(dpotrf_));
  const auto trsm = in_type<T>(EIGENPCA_BLAS(strsm_), EIGENPCA_BLAS(dtrsm_));
  const auto gemm = in_type<T>(EIGENPCA_BLAS(sgemm_), EIGENPCA_BLAS(dgemm_));
  const int n = lapack::narrow(lower.rows());
  const int tile = lapack::narrow(std::max(tuning.cholesky_tile, n / kMostTiles));
  const int workers = team.parts(1.0 / 3 * n * n * n);
  const auto at = [&](int row, int col) { return &lower(col, row); };
  const T one = 1, minus_one = -1;
  for (int first = 0; first < n; first += tile) {
    const int size = std::min(tile, n - first);
    const int rest = first + size;
    int info = 0;
    {
      const LapackTurn turn(1);
      potrf("U", &size, at(first, first), &n, &info, 1);
    }
    lapack::require_success(std::min(info, 0), "potrf");
    if (info != 0) return false;
    // The last columns are the longest, and go first.
    const auto for_columns = [&](const auto& action) {
      const Index count = ceil_div(n - rest, tile);
      team.for_each(count, workers, [&](Index task, int) {
        const int col = rest + static_cast<int>(count - 1 - task) * tile;
        const LapackTurn turn(1);
        action(col, std::min(tile, n - col));
      });
    };
    for_columns([&](int col, int cols) {
      trsm("L", "U", "T", "N", &size, &cols, &one, at(first, first), &n, at(first, col), &n, 1, 1,
           1, 1);
    });
    for_columns([&](int col, int cols) {
      const int rows = col + cols - rest;
      gemm("T", "N", &rows, &cols, &size, &minus_one, at(first, rest), &n, at(first, col), &n, &one,
           at(rest, col), &n, 1, 1);
    });
  }
  return lower.diagonal().allFinite();  // OpenBLAS lets NaN pass
}

template bool cholesky(RowMatrix<float>&, Team&);
template bool cholesky(Matrix&, Team&);

}  // namespace eigenpca
