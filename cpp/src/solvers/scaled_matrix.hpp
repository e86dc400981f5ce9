// The matrix A that is decomposed: the rows, and a scaling that never changes once it is made.
#pragma once

#include <memory>

#include "passes/moments.hpp"

namespace eigenpca {

// What the user wants done to the columns.
struct Standardisation {
  bool center = true;
  bool scale = false;
  double divisor = 1;   // sums of squares over this are variances
  Vector epsilons;      // of each column's type; needed only to scale
  Vector removed_mean;  // where the rows were centred beforehand, as a stream's are; else empty
};

// A's longest column has a length near 1, so nothing over- or underflows. The rows as the user
// means them are `unit` times A, and a value of A means nothing apart from its scaling.
struct Scaling {
  Centring centring;  // turns the rows into A
  double unit = 1;
  Vector scale;    // what the user's columns are divided by, or ones
  Vector squares;  // the diagonal of A'A
  // Seeded by the columns' moments. Fits repeat, but another matrix gets other numbers, even one
  // that was made from this one's answer.
  RandomStream random;

  double trace() const { return squares.sum(); }
};

Scaling scaling_for(const Moments& moments, const Standardisation& standardisation);

class ScaledMatrix {
 public:
  ScaledMatrix(const Rows& rows, std::shared_ptr<const Scaling> scaling)
      : rows_(rows), scaling_(std::move(scaling)) {}

  // With moments that are exact to rounding, by a pass that starts from the guess.
  static ScaledMatrix measured(const Rows& rows, const Standardisation& standardisation,
                               const Scaling* guess, Team& team);

  const Rows& rows() const { return rows_; }
  const Scaling& scaling() const { return *scaling_; }
  const std::shared_ptr<const Scaling>& shared_scaling() const { return scaling_; }
  double trace() const { return scaling_->trace(); }
  // M = A', or else M = A.
  Oriented oriented(bool transposed) const { return {rows_, scaling_->centring, transposed}; }

  // Components from eigenvectors u of AA', as A'u made unit. That keeps the first `trusted`
  // orthogonal; the others' values are too small for it, and they are orthogonalised in order.
  Matrix components_from_left(const Matrix& left, Index trusted, Team& team) const;

 private:
  const Rows& rows_;
  const std::shared_ptr<const Scaling> scaling_;
};

}  // namespace eigenpca
