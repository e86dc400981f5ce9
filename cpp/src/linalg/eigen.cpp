// The decompositions of a build without LAPACK.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <cmath>
#include <stdexcept>

#include "linalg/decompositions.hpp"
#include "linalg/tridiagonal.hpp"

namespace eigenpca {
namespace {

// Whether the rows of V are orthonormal, and square * V' has orthogonal columns of these lengths.
bool is_svd_of(const Eigen::MatrixXd& square, const Pairs& pairs) {
  const Index size = square.cols();
  const double tolerance = 64 * kRoundoff<double> * std::sqrt(static_cast<double>(size));
  const Eigen::MatrixXd scores = square * pairs.vectors.transpose();
  Eigen::MatrixXd products = scores.transpose() * scores;
  products.diagonal() -= pairs.values.cwiseAbs2();
  const double noise = tolerance * pairs.values[0];
  const Eigen::ArrayXXd allowed =
      noise * (pairs.values.replicate(1, size).array().max(
                   pairs.values.transpose().replicate(size, 1).array()) +
               noise);
  return (products.array().abs() <= allowed).all() &&
         (pairs.vectors * pairs.vectors.transpose()).isIdentity(tolerance);
}

template <class Svd>
Pairs pairs_by(const Eigen::MatrixXd& square) {
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  const Svd svd(square);
#else
  const Svd svd(square, Eigen::ComputeFullV);
#endif
  return {svd.singularValues(), svd.matrixV().transpose()};
}

#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
using FastSvd = Eigen::BDCSVD<Eigen::MatrixXd, Eigen::ComputeFullV>;
using SureSvd = Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::ComputeFullV>;
#else
using FastSvd = Eigen::BDCSVD<Eigen::MatrixXd>;
using SureSvd = Eigen::JacobiSVD<Eigen::MatrixXd>;
#endif

}  // namespace

void reduce_in_blocks(TridiagonalForm& form, Team& team) { reduce_in_one_pass_a_step(form, team); }

Matrix all_vectors(const Tridiagonal& t, int /*threads*/) {
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(t.diagonal, t.beside.head(t.size() - 1));
  if (solver.info() != Eigen::Success) {
    throw std::runtime_error("the symmetric eigensolver did not converge");
  }
  return solver.eigenvectors().rowwise().reverse().transpose();
}

// QR iteration turns each vector by a number of rotations that grows with the size, and their
// errors add up at random.
double SymmetricEigen::roundoffs(Index size) { return 8 * std::sqrt(1.0 * size); }

// Eigen 3.4's divide and conquer can go wrong on rank-deficient input, so its answer is checked.
Pairs right_singular_pairs(const Eigen::MatrixXd& square, int /*threads*/) {
  Pairs pairs = pairs_by<FastSvd>(square);
  return is_svd_of(square, pairs) ? pairs : pairs_by<SureSvd>(square);
}

void absorb_rows(Eigen::MatrixXd& triangle, Eigen::MatrixXd& rows, int /*threads*/) {
  Eigen::MatrixXd stack(triangle.rows() + rows.rows(), triangle.cols());
  stack << triangle, rows;
  // Eigen's reflections square the entries, so each column is brought near 1 for the while.
  const Vector units = stack.cwiseAbs().colwise().maxCoeff().transpose().unaryExpr(
      [](double peak) { return peak > 0 ? std::exp2(std::max(std::logb(peak), -1000.0)) : 1.0; });
  stack *= units.cwiseInverse().asDiagonal();
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(stack);
  triangle = stack.topRows(triangle.rows()).triangularView<Eigen::Upper>();
  triangle *= units.asDiagonal();
}

Vector orthonormalise_rows(Matrix& rows, int /*threads*/) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(rows.transpose());
  rows = (qr.householderQ() * Eigen::MatrixXd::Identity(rows.cols(), rows.rows())).transpose();
  return qr.matrixQR().diagonal().cwiseAbs();
}

template <class T>
bool cholesky(RowMatrix<T>& lower, Team& /*team*/) {
  return Eigen::LLT<Eigen::Ref<RowMatrix<T>>>(lower).info() == Eigen::Success &&
         lower.diagonal().allFinite();
}

template bool cholesky(RowMatrix<float>&, Team&);
template bool cholesky(Matrix&, Team&);

}  // namespace eigenpca
