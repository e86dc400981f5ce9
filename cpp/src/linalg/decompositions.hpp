// The dense decompositions: from LAPACK (lapack_*.cpp) or from Eigen alone (eigen.cpp). Arguments
// are finite and not empty, and `threads` is an upper bound.
#pragma once

#include <memory>

#include "linalg/matrix.hpp"

namespace eigenpca {

// The eigenvalues come first and cheaply, so that the caller can decide how many vectors it needs.
class SymmetricEigen {
 public:
  // Reads the lower triangle.
  SymmetricEigen(Matrix lower, int threads);
  ~SymmetricEigen();

  // From the largest down.
  const Vector& values() const { return values_; }
  // count x size: those of the largest values.
  Matrix vectors(Index count) const;
  // The residual of such a pair, in roundoffs of the largest value.
  static double roundoffs(Index size);

 private:
  struct Reduction;

  Vector values_;
  std::unique_ptr<Reduction> reduction_;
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
  constexpr double tridiagonal_form = 5.5;  // per size^3
  constexpr double values = 2200;           // per size^2
  constexpr double one_vector = 12000;      // per size, by inverse iteration
  constexpr double all_vectors = 6;         // per size^3, by divide and conquer
  constexpr double turning_back = 5;        // per size^2 and vector
  const auto n = static_cast<double>(size);
  return (tridiagonal_form * n + values + turning_back * count) * n * n +
         std::min(count * one_vector * n, all_vectors * n * n * n);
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
bool cholesky(Matrix& lower, int threads);

}  // namespace eigenpca
