// The scatter matrix M'M by one pass, with an estimate of its rounding error.
#pragma once

#include <cstdint>

#include "passes/moments.hpp"
#include "passes/rounding_error.hpp"

namespace eigenpca {

// What the scatter of sparse rows costs from their entries alone, in flops of the product kernel;
// and whether that is less than filling them in for products in that precision. It is then taken
// so, in float64.
double sparse_scatter_cost(const Rows& rows, bool transposed);
bool has_sparse_scatter(const Rows& rows, bool transposed, const Precision& precision);

// As outer_products; but in a coarse precision, the columns are multiplied by random factors for
// the while. `seed` varies those.
OuterProducts dithered_products(Oriented matrix, const Precision& precision, Team& team,
                                std::uint64_t seed);

class Scatter {
 public:
  // It takes their triangle over.
  Scatter(OuterProducts& products, const Precision& precision);

  // Of the rows about their mean (or about 0), with column j multiplied by factors[j].
  // In a coarse precision it may overflow; is_finite() tells, and the moments are then not set.
  static Scatter about_mean(const Rows& rows, bool center, const Precision& precision, Team& team,
                            std::uint64_t seed = 0);

  // AA', where the centring is that of the mean if `center`, and A's squares add up to `trace`. For
  // kInteger, its factors must be equal.
  static Scatter gram(const Rows& rows, const Centring& centring, bool center, double trace,
                      const Precision& precision, Team& team);

  bool is_finite() const { return error.is_finite(); }

  // Multiplies column j of M by further[j].
  void rescale(const Vector& further, Team& team);

  RoundingError error;
  Matrix lower;
  Vector factors;
  Moments moments;  // from about_mean only
};

}  // namespace eigenpca
