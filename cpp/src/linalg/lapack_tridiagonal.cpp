// LAPACK's parts of the symmetric eigenproblem. A row-major lower triangle is its upper one.
#include <vector>

#include "linalg/decompositions.hpp"
#include "linalg/lapack_call.hpp"
#include "linalg/tridiagonal.hpp"

namespace eigenpca {

void reduce_in_blocks(TridiagonalForm& form, Team& team) {
  const int n = lapack::narrow(form.t.size());
  const int stride = lapack::narrow(form.reflectors.stride());
  const int work_size = lapack::narrow(lapack::kBlockColumns * n);
  Vector work(work_size);
  int info = 0;
  const LapackTurn turn(lapack::threads_for(4.0 / 3 * n * n * n, team.size()));
  EIGENPCA_BLAS(dsytrd_)("U", &n, form.reflectors.data(), &stride, form.t.diagonal.data(),
                         form.t.beside.data(), form.tau.data() + 1, work.data(), &work_size, &info,
                         1);
  lapack::require_success(info, "dsytrd");
}

// By divide and conquer, or if that fails, by QR iteration.
Matrix all_vectors(const Tridiagonal& t, int threads) {
  const int n = lapack::narrow(t.diagonal.size());
  Matrix vectors = uninitialised(n, n);
  int info = 1;
  const LapackTurn turn(lapack::threads_for(4.0 / 3 * n * n * n, threads));
  if (const Index size = 1 + (4 + Index{n}) * n; lapack::fits(size)) {
    Tridiagonal copy = t;
    Matrix work = uninitialised(1, size);
    std::vector<int> integer_work(3 + 5 * Index{n});
    const int work_size = lapack::narrow(size);
    const int integer_size = lapack::narrow(static_cast<Index>(integer_work.size()));
    EIGENPCA_BLAS(dstedc_)("I", &n, copy.diagonal.data(), copy.beside.data(), vectors.data(), &n,
                           work.data(), &work_size, integer_work.data(), &integer_size, &info, 1);
  }
  if (info != 0) {
    Tridiagonal copy = t;
    Vector work(2 * Index{n});
    EIGENPCA_BLAS(dsteqr_)("I", &n, copy.diagonal.data(), copy.beside.data(), vectors.data(), &n,
                           work.data(), &info, 1);
  }
  lapack::require_success(info, "dsteqr");
  vectors.colwise().reverseInPlace();
  return vectors;
}

double SymmetricEigen::roundoffs(Index /*size*/) { return 8; }

}  // namespace eigenpca
