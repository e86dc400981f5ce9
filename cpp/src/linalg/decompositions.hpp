// The dense decompositions: the symmetric eigensolver, whose parts tridiagonal.hpp lists, and
// others from LAPACK (lapack_*.cpp) or from Eigen alone (eigen.cpp). Arguments are finite and not
// empty, and `threads` is an upper bound.
#pragma once

#include <memory>

#include "base/precision.hpp"
#include "linalg/matrix.hpp"
#include "platform/team.hpp"

namespace eigenpca {

struct TridiagonalForm;

// The eigenvalues come first and cheaply, so that the caller can decide how many vectors it needs.
class SymmetricEigen {
 public:
  // Reads the lower triangle. The team must outlive it.
  SymmetricEigen(const ConstMatrixRef& lower, Team& team);
  ~SymmetricEigen();

  // From the largest down.
  const Vector& values() const { return values_; }
  // count x size: those of the largest values.
  Matrix vectors(Index count) const { return vectors(count, count); }
  // Quicker: those past the first `n_fine` may be off by this much, but not along those first ones.
  // That is twice the most that has been seen.
  Matrix vectors(Index count, Index n_fine) const;
  static constexpr double kCoarseError = 24 * kRoundoff<float>;
  // The same from all vectors, without first trying to find each on its own.
  Matrix by_sure_way(Index count) const;
  // The residual of such a pair, in roundoffs of the largest value.
  static double roundoffs(Index size);

 private:
  Team& team_;
  Vector values_;
  double unit_ = 1;                        // that the matrix was divided by
  std::unique_ptr<TridiagonalForm> form_;  // null for a tiny matrix
  Matrix tiny_vectors_;
};

// Values from the largest down, and one vector a row.
struct Pairs {
  Vector values;
  Matrix vectors;
};

// Puts pairs that were found apart into that order.
void sort_pairs(Pairs& pairs);

// What all values and `count` vectors of a symmetric matrix cost, in flops of the product kernel.
inline double eigenpairs_cost(Index size, Index count) {
  constexpr double tridiagonal_form = 3.5;  // per size^3
  constexpr double values = 1200;           // per size^2
  constexpr double one_vector = 600;        // per size
  constexpr double turning_back = 3.2;      // per size^2 and vector
  const auto n = static_cast<double>(size);
  return ((tridiagonal_form * n + values + turning_back * count) * n + one_vector * count) * n;
}

// The singular values and right singular vectors of a square matrix.
Pairs right_singular_pairs(const Eigen::MatrixXd& square, int threads);

// Replaces the upper triangular R with that of [R; rows], so that R'R grows by rows'rows.
// The rows are overwritten.
void absorb_rows(Eigen::MatrixXd& triangle, Eigen::MatrixXd& rows, int threads);

// Gram-Schmidt's result by Householder reflections: orthonormal rows whatever the rank, of which
// there are no more than columns. Returns how much of each row was independent of those before it.
Vector orthonormalise_rows(Matrix& rows, int threads);

// Overwrites the lower triangle of S with L, where S = LL'. False if S is not positive definite.
template <class T>
bool cholesky(RowMatrix<T>& lower, Team& team);

}  // namespace eigenpca
