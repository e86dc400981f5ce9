// The normal matrix M'M, formed by one pass, which two routes then decompose.
#pragma once

#include <optional>

#include "solvers/job.hpp"
#include "solvers/outcome.hpp"
#include "solvers/varying_columns.hpp"

namespace eigenpca {

struct NormalMatrix {
  // A'A, with the columns' moments from the same pass. Both give nothing if the products overflow.
  static std::optional<NormalMatrix> covariance(const Job& job, const Precision& precision,
                                                Team& team);
  // AA', for which the moments must be known beforehand.
  static std::optional<NormalMatrix> gram(const ScaledMatrix& matrix, const Precision& precision,
                                          Team& team);

  // Whether its rounding leaves no doubt that `count` of these values reach the share asked for.
  bool decides_count(const Request& request, const Vector& values, Index count) const;

  // Components from its eigenvectors at M's full width, of which the first `trusted` are accurate.
  Matrix components(Matrix vectors, Index trusted, Team& team) const;

  // Whether it is so surely exact that the check may probe it in place of the rows.
  bool can_vouch_for(const Vector& values, const Contract& contract) const;
  // Q M'M, at M's full width.
  Matrix times(const Matrix& vectors) const;

  ScaledMatrix matrix;
  bool transposed;
  Precision precision;
  double error;        // an estimate of the norm of its rounding error
  double worst_error;  // a bound on that, or infinity
  VaryingColumns columns;
  Matrix lower;  // the lower triangle, without the columns of M that are 0
};

}  // namespace eigenpca
