// What a coarse scatter's rounding error E does to each of its eigenpairs; docs/numerics.md derives
// it.
#pragma once

#include "linalg/matrix.hpp"

namespace eigenpca {

// In roundoffs of float64, what the diagonal cannot show: the error within one block, which the
// tally shares, and that of centring, scaling and the eigensolver.
constexpr double kUnseenDoubleError = 32;
// A normal error is taken to be this many standard deviations.
constexpr double kDeviations = 5;

// What is known of E, with an entry for each column of M. All of them are there, if only as zeros.
struct ErrorSizes {
  double roundoff;
  double norm;
  Vector squares, block_squares;  // as in ColumnTotals
  Vector offset;                  // whose outer product centring took off
  Vector e;                       // the sums leave entry (i, j) off by about sqrt(e_i e_j)
  Vector g, block_g;  // the variance of a rounded cell: the greatest, and the norm over the blocks
  Vector drift;       // the diagonal of the errors that may not be random
};

// Estimates for each of some eigenpairs (t, v) of M'M + E.
struct PairErrors {
  Vector values;              // of t, and of |M v|^2, beside the true eigenvalue
  Vector residuals;           // |E v|
  Vector long_residuals;      // |M E v| / |M|, which is what counts if M'M is the Gram matrix
  Vector beyond_first_order;  // what is left of the first once v'E v is known
};

// `next_values` are about the most that the first few other eigenvalues can be; there is at least
// one.
PairErrors pair_errors(const ErrorSizes& sizes, const Eigen::Ref<const Vector>& values,
                       const ConstMatrixRef& vectors, const Vector& next_values);

}  // namespace eigenpca
