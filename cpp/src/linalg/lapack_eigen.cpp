// The symmetric eigenproblem from LAPACK's parts: S = Q T Q' with T tridiagonal, then all values of
// T, then only the vectors asked for. A row-major lower triangle is LAPACK's upper one.
#include <Eigen/Eigenvalues>
#include <optional>
#include <vector>

#include "linalg/decompositions.hpp"
#include "linalg/lapack_call.hpp"

namespace eigenpca {
namespace {

// The most that Eigen's solver is given, on the stack.
constexpr Index kTinySize = Tuning{}.largest_tiny_eigenproblem;
// dstein orthogonalises only the vectors of values closer than 1e-3 |T|, so sound ones are
// orthogonal to some thousand roundoffs.
constexpr double kLostOrthogonality = 1e-11;

bool is_tiny(Index size) { return size <= std::min(kTinySize, tuning.largest_tiny_eigenproblem); }

struct Tridiagonal {
  Vector diagonal;
  Vector beside;  // as long as the diagonal; the last entry is not used
};

// The largest |T z - value z| among the rows z.
double largest_residual(const Tridiagonal& t, const Vector& values, const Matrix& vectors) {
  const Index last = t.diagonal.size() - 1;
  double largest = 0;
  Vector residual;
  for (Index i = 0; i < vectors.rows(); ++i) {
    const auto z = vectors.row(i).transpose().array();
    residual = (t.diagonal.array() - values[i]) * z;
    residual.head(last).array() += t.beside.head(last).array() * z.tail(last);
    residual.tail(last).array() += t.beside.head(last).array() * z.head(last);
    if (!(residual.norm() <= largest)) largest = residual.norm();
    if (std::isnan(largest)) break;
  }
  return largest;
}

// Whether Z Z' r = r for a random r, whose entries show each row's products with all the others.
bool are_orthonormal(const Matrix& vectors) {
  RandomStream random;
  const Vector r = random_matrix(vectors.rows(), 1, random);
  return ((vectors * (vectors.transpose() * r) - r).array().abs() <= kLostOrthogonality).all();
}

// For rising values. In a tight cluster dstein can spoil a residual, or give one vector twice,
// without saying so; then there is no answer.
std::optional<Matrix> by_inverse_iteration(const Tridiagonal& t, const Vector& values) {
  const int n = lapack::narrow(t.diagonal.size());
  const int count = lapack::narrow(values.size());
  const std::vector<int> blocks(n, 1);
  const std::vector<int> block_ends(n, n);
  std::vector<int> integer_work(n);
  std::vector<int> failed(count);
  Vector work(5 * Index{n});
  Matrix vectors(count, n);
  int info = 0;
  EIGENPCA_BLAS(dstein_)(&n, t.diagonal.data(), t.beside.data(), &count, values.data(),
                         blocks.data(), block_ends.data(), vectors.data(), &n, work.data(),
                         integer_work.data(), failed.data(), &info);
  const double tolerance = 32 * kRoundoff<double> * std::abs(values[count - 1]);
  if (info != 0 || !(largest_residual(t, values, vectors) <= tolerance) ||
      !are_orthonormal(vectors)) {
    return std::nullopt;
  }
  return vectors;
}

// All vectors, for rising values: by divide and conquer, or if that fails, by QR iteration.
Matrix all_vectors(const Tridiagonal& t) {
  const int n = lapack::narrow(t.diagonal.size());
  Matrix vectors = uninitialised(n, n);
  int info = 1;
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
  return vectors;
}

}  // namespace

struct SymmetricEigen::Reduction {
  Matrix reflectors;  // Q, as dsytrd leaves it; for a tiny matrix, the eigenvectors themselves
  Vector tau;
  Tridiagonal t;
  int threads = 1;
};

SymmetricEigen::SymmetricEigen(Matrix lower, int threads)
    : reduction_(std::make_unique<Reduction>()) {
  Reduction& r = *reduction_;
  r.reflectors = std::move(lower);
  const int n = lapack::narrow(r.reflectors.rows());
  if (is_tiny(n)) {
    using Tiny = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kTinySize, kTinySize>;
    const Eigen::SelfAdjointEigenSolver<Tiny> solver(r.reflectors);
    if (solver.info() != Eigen::Success) {
      throw std::runtime_error("the symmetric eigensolver did not converge");
    }
    values_ = solver.eigenvalues().reverse();
    r.reflectors = solver.eigenvectors().rowwise().reverse().transpose();
    return;
  }
  r.threads = lapack::threads_for(4.0 / 3 * n * n * n, threads);
  r.tau.resize(n);
  r.t = {Vector(n), Vector::Zero(n)};
  const int work_size = lapack::narrow(lapack::kBlockColumns * n);
  Vector work(work_size);
  int info = 0;
  const LapackTurn turn(r.threads);
  EIGENPCA_BLAS(dsytrd_)("U", &n, r.reflectors.data(), &n, r.t.diagonal.data(), r.t.beside.data(),
                         r.tau.data(), work.data(), &work_size, &info, 1);
  lapack::require_success(info, "dsytrd");
  Tridiagonal copy = r.t;
  EIGENPCA_BLAS(dsterf_)(&n, copy.diagonal.data(), copy.beside.data(), &info);
  if (info != 0) {
    copy = r.t;
    EIGENPCA_BLAS(dsteqr_)("N", &n, copy.diagonal.data(), copy.beside.data(), work.data(), &n,
                           work.data(), &info, 1);
  }
  lapack::require_success(info, "dsteqr");
  values_ = copy.diagonal.reverse();
}

SymmetricEigen::~SymmetricEigen() = default;

double SymmetricEigen::roundoffs(Index /*size*/) { return 8; }

Matrix SymmetricEigen::vectors(Index count) const {
  Reduction& r = *reduction_;
  const int n = lapack::narrow(values_.size());
  if (is_tiny(n) || count == 0) return r.reflectors.topRows(count);

  std::optional<Matrix> vectors;
  if (count <= tuning.inverse_iteration_fraction * n) {
    const LapackTurn turn(1);
    vectors = by_inverse_iteration(r.t, values_.head(count).reverse());
  }
  const LapackTurn turn(r.threads);
  if (!vectors) vectors = all_vectors(r.t);
  vectors->colwise().reverseInPlace();
  vectors->conservativeResize(count, n);

  const int columns = lapack::narrow(count);
  const int work_size = lapack::narrow(lapack::kBlockColumns * (count + lapack::kBlockColumns + 1));
  Vector work(work_size);
  int info = 0;
  EIGENPCA_BLAS(dormtr_)("L", "U", "N", &n, &columns, r.reflectors.data(), &n, r.tau.data(),
                         vectors->data(), &n, work.data(), &work_size, &info, 1, 1, 1);
  lapack::require_success(info, "dormtr");
  return std::move(*vectors);
}

}  // namespace eigenpca
