// The normal matrix M'M, formed by one pass, which two routes then decompose.
#pragma once

#include <optional>

#include "solvers/job.hpp"
#include "solvers/varying_columns.hpp"

namespace eigenpca {

struct NormalMatrix {
  // A'A, with the columns' moments from the same pass. Both give nothing if the products overflow.
  static std::optional<NormalMatrix> covariance(const Job& job, const Precision& precision,
                                                Team& team);
  // AA', for which the moments must be known beforehand.
  static std::optional<NormalMatrix> gram(const ScaledMatrix& a, const Precision& precision,
                                          Team& team);

  // Whether its rounding leaves no doubt that `count` of these values retain the variance asked
  // for.
  bool decides_count(const Request& request, const Vector& values, Index count) const;

  // Components from its eigenvectors at M's full width, of which the first `n_orthogonal` are
  // accurate.
  Matrix components(Matrix vectors, Index n_orthogonal, Team& team) const;

  // Whether it is A'A, and within the tolerance of all these values however its roundings fell.
  bool is_surely_within_tolerance(const Vector& values, const Contract& contract) const;
  // Q M'M, at M's full width. Only if that holds is `lower` sure to be still there.
  Matrix times(const Matrix& vectors) const;

  ScaledMatrix a;
  bool transposed;
  Precision precision;
  double error;        // an estimate of the norm of its rounding error
  double worst_error;  // a bound on that, or infinity
  VaryingColumns columns;
  Matrix lower;  // the lower triangle, without the columns of M that are 0
};

// About how far a copy of a symmetric matrix in this precision is from it. A coarse copy is taken
// of F S F, with random factors F. Its rounding is then a random matrix, whose norm is within a
// roundoff of the length of S's longest row.
double rounding_of_copy(const Matrix& lower, const Precision& copy_precision);

}  // namespace eigenpca
