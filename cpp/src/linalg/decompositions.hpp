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
