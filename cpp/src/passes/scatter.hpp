// The scatter matrix M'M, with an estimate of its rounding error E.
//
// The error is measured on this very input: the pass also adds up each column's squares in float64
// with compensation, so the diagonal of E is known over all rows, and no entry is worse off than
// the diagonal, whose terms all have one sign. In float32, each column is first multiplied by a
// random factor in [1, 2). That makes the entries of E independent even where the data repeat, so
// that |E| is the norm of a random matrix rather than the sum of its diagonal.
#pragma once

#include <cstdint>

#include "passes/moments.hpp"

namespace eigenpca {

// Whether the scatter of these rows can be had exactly, from integer products.
bool has_integer_products(const Rows& rows);
// What the scatter of sparse rows costs from their entries alone, in floating-point operations of
// the kernels.
double sparse_scatter_cost(const Rows& rows);

// An estimate of |E| in two parts: over independent passes, the first adds up in squares.
struct ErrorNorm {
  double random = 0;
  double systematic = 0;
  double total() const { return random + systematic; }
};

class Scatter {
 public:
  // Of the rows about their mean (or about 0), with column j multiplied by factors[j].
  // In float32 it may overflow; is_finite() tells, and the moments are then not set.
  // `seed` varies the random factors.
  static Scatter about_mean(const Rows& rows, bool center, const Precision& precision, Team& team,
                            std::uint64_t seed = 0);

  // Of M as it is.
  static Scatter of(const Oriented& matrix, const Precision& precision, Team& team,
                    std::uint64_t seed = 0);

  bool is_finite() const { return rounding_.allFinite(); }

  // Multiplies column j of M by further[j].
  void rescale(const Vector& further);

  // |E| as it is, and as it would be with column j of M multiplied by further[j].
  ErrorNorm error() const { return error(Vector::Ones(squares_.size())); }
  ErrorNorm error(const Vector& further) const;

  // For dense rows, a bound on |E| that holds however the roundings fall; infinite in float32.
  double worst_error() const;

  // The diagonal before centring. Errors are in proportion to it.
  const Vector& squares() const { return squares_; }

  Matrix lower;
  Vector factors;
  Moments moments;  // from about_mean only

 private:
  Scatter(Matrix products, const ColumnTotals& totals, const Precision& precision);

  Vector squares_;
  Vector rounding_;  // the diagonal of E, before the exact one took its place
  Precision precision_;
};

}  // namespace eigenpca
