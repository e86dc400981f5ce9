// The rounding error E of a scatter M'M: its norm, and what it does to one eigenpair.
// docs/numerics.md derives both.
//
// The error is measured on this very input: the pass also adds up each column's squares in float64
// with compensation, so the diagonal of E is known over all rows, and no entry is worse off than
// the diagonal, whose terms all have one sign. In float32, each column and each block is first
// multiplied by a random factor. That makes the entries of E independent even where the data
// repeat. In 16 bits, the cells' own errors D come on top, as M'D + D'M.
#pragma once

#include "linalg/decompositions.hpp"
#include "passes/outer_products.hpp"
#include "passes/pair_errors.hpp"

namespace eigenpca {

// An estimate of |E| in two parts: over independent passes, the first adds up in squares.
struct ErrorNorm {
  double random = 0;
  double systematic = 0;
  double total() const { return random + systematic; }
};

class RoundingError {
 public:
  RoundingError(const OuterProducts& products, const Precision& precision);

  // The scatter was then centred, by taking offset offset' from it.
  void centre(Vector offset) { offset_ = std::move(offset); }
  // Multiplies column j of M by further[j].
  void rescale(const Vector& further);

  const Precision& precision() const { return precision_; }
  bool is_finite() const { return drift_.allFinite(); }
  // The diagonal before centring. Errors are in proportion to it.
  const Vector& squares() const { return squares_; }

  // In 16 bits: the variance of a cell's error, the greatest in any block.
  const Vector& cell_variances() const { return greatest_cell_variance_; }

  ErrorNorm norm() const;
  // In a coarse precision: that without the cells' random errors, and the trace that they leave.
  ErrorNorm norm_of_sums() const;
  // For dense rows, a bound on |E| that holds however the roundings fall; infinite if coarse.
  double worst_norm() const;

  // In a coarse precision; see pair_errors.
  PairErrors of_pairs(const Eigen::Ref<const Vector>& values, const ConstMatrixRef& vectors,
                      const Vector& next_values) const;
  // No pair's value has a smaller estimate.
  double least_of_values() const;

 private:
  bool has_rounded_cells() const { return greatest_cell_variance_.size() > 0; }
  double unseen() const { return kUnseenDoubleError * kRoundoff<double> * squares_.sum(); }
  Vector entry_sizes() const;
  Vector cautious_entry_sizes() const;

  Precision precision_;
  // One entry for each column of M.
  Vector squares_;
  Vector drift_;  // the diagonal of E, before the exact one took its place
  Vector block_squares_;
  Vector offset_;
  Vector greatest_cell_variance_;  // over the blocks
  Vector block_cell_variance_;     // the norm of the vector of each block's
  Vector faint_;                   // as in CellVariances
};

}  // namespace eigenpca
