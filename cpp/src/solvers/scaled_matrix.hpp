// The matrix A that is decomposed: the rows, and a scaling that never changes once it is made.
#pragma once

#include <memory>

#include "passes/moments.hpp"

namespace eigenpca {

// What the user wants done to the columns.
struct Standardisation {
  bool center = true;
  bool unit_variance = false;  // the option `scale`
  double divisor = 1;          // sums of squares over this are variances
  Vector epsilons;             // of each column's type; needed only to scale
  Vector removed_mean;  // where the rows were centred beforehand, as a stream's are; else empty
  Vector feature_weights{};  // positive; empty if all are 1

  bool treats_columns_alike() const { return !unit_variance && feature_weights.size() == 0; }
};

// With w the weights,   sqrt(w_i) (X_ij - mean_j) / divisor_j = unit * A_ij.
// The unit gives A's longest column a length near 1, so that nothing over- or underflows. A value
// of A'A therefore means nothing apart from its scaling.
struct Scaling {
  Centring centring;  // turns the rows into A
  double unit = 1;
  Vector divisors;  // of the columns, as Model::scale() gives them
  Vector squares;   // the diagonal of A'A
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

  // With moments that are accurate to float64's rounding, by a pass that starts from the guess.
  static ScaledMatrix by_moments_pass(const Rows& rows, const Standardisation& standardisation,
                                      const Scaling* guess, Team& team);

  const Rows& rows() const { return rows_; }
  const Scaling& scaling() const { return *scaling_; }
  const std::shared_ptr<const Scaling>& shared_scaling() const { return scaling_; }
  double trace() const { return scaling_->trace(); }
  // M = A', or else M = A.
  Oriented oriented(bool transposed) const { return {rows_, scaling_->centring, transposed}; }

 private:
  const Rows& rows_;
  const std::shared_ptr<const Scaling> scaling_;
};

}  // namespace eigenpca
