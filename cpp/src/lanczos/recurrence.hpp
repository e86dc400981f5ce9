// The block Lanczos recurrence, with full reorthogonalisation and thick restarts (Wu and Simon,
// 2000). With Q the basis (m x size), T = Q S Q' (m x m) and W what is left of the last block's
// product (b x size), it maintains
//   Q S = T Q + [0; W].
// So an eigenpair (t, y) of T gives the Ritz pair (t, y Q), whose residual is y's last b entries
// times W. T is block tridiagonal in exact arithmetic. What turns up elsewhere in it is the
// rounding error of the products, which is thus measured on the input at no cost.
#pragma once

#include <functional>

#include "linalg/basis.hpp"
#include "linalg/decompositions.hpp"

namespace eigenpca::lanczos {

class Recurrence {
 public:
  // Starts from a random block. The basis stays orthogonal to the rows of `locked`, if any.
  Recurrence(Index size, Index block, const Matrix* locked, RandomStream random, Team& team,
             const Precision& basis = kFloat64);

  // Adds the next block to the basis, and multiplies it. False if the product is not finite.
  bool step(const std::function<Matrix(const Matrix&)>& times);

  // Starts again from these eigenpairs of T, which is then diagonal.
  void restart(const Pairs& kept);

  // Allocates for a basis of this many vectors at once, rather than step by step.
  void reserve(Index capacity);

  Index basis_size() const { return basis_.size() - locked_; }
  // The vectors that the next step adds; 0 once the basis spans all there is.
  Index next_block_size() const { return next_.rows(); }
  // T's lower triangle.
  ConstMatrixRef projected() const { return t_.topLeftCorner(basis_size(), basis_size()); }
  // The root mean square of the entries of T that should be 0, in the step where it was largest.
  double noise() const { return noise_; }
  // How far that error can move the value of each of these eigenvectors of T, even in a cluster.
  Vector spreads(const Matrix& eigenvectors) const;
  // What decomposing T adds to a residual, in roundoffs of the largest value. A restart takes T's
  // eigenpairs for exact, so each leaves its error behind.
  double roundoffs() const;

  // For eigenvectors y of T, one a row: the lengths of their residuals, and the vectors y Q.
  Vector residuals(const Matrix& eigenvectors) const;
  Matrix ritz_vectors(const Matrix& eigenvectors) const;

 private:
  Index unspanned() const { return basis_.length() - basis_.size(); }
  Vector sizes_of(const Matrix& eigenvectors) const;

  Team& team_;
  Basis basis_;  // the locked vectors, then Q
  Index locked_;
  bool deflates_;
  Index coupled_from_;  // the first vector that the next block's product has a real part along
  Matrix t_;
  Matrix remainder_;  // W
  Matrix next_;
  double noise_ = 0;
  // Entry (a, b) of T is off by about sqrt(e_a e_b). The sum has the vectors that restarts dropped.
  Vector entry_sizes_;
  double sum_of_sizes_ = 0;
  double restart_roundoffs_ = 0;
};

}  // namespace eigenpca::lanczos
