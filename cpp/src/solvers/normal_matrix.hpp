// The normal matrix M'M, formed by one pass, which two routes then decompose.
#pragma once

#include <optional>
#include <vector>

#include "passes/rounding_error.hpp"
#include "solvers/job.hpp"
#include "solvers/varying_columns.hpp"

namespace eigenpca {

struct NormalMatrix {
  // A'A, with the columns' moments from the same pass. Both give nothing if the products overflow.
  static std::optional<NormalMatrix> covariance(const Job& job, const Precision& precision,
                                                Team& team);
  // AA', for which the moments must be known beforehand.
  static std::optional<NormalMatrix> gram(const Job& job, const ScaledMatrix& a,
                                          const Precision& precision, Team& team);

  // A'A from the exact X'X, where A is X but for the columns' factors.
  static NormalMatrix given(const ScaledMatrix& a, Matrix lower, Team& team);

  // How many of these falling values keep the contract despite the norm of its error.
  Index n_trusted(const Eigen::Ref<const Vector>& values, const Contract& contract) const;

  // What its rounding does to some eigenpairs.
  struct Harm {
    double allowances;            // the worst pair's error over what the contract allows
    double in_sum;                // the error of the values' sum
    std::vector<Index> unsure{};  // as in Spectrum
  };
  // From the norm of the error alone.
  Harm harm_by_norm(const Eigen::Ref<const Vector>& values, const Contract& contract) const;
  // If it is coarse, from each pair's own error as well. The vectors are at M's full width, and
  // were found to within `solver_errors`; `next_values` are as for RoundingError::of_pairs.
  Harm harm_by_pairs(const Eigen::Ref<const Vector>& values, const ConstMatrixRef& vectors,
                     const Vector& solver_errors, const Vector& next_values,
                     const Contract& contract) const;

  // Whether that leaves no doubt that `count` of these values retain the variance asked for.
  bool decides_count(const Request& request, const Vector& values, Index count,
                     const Harm& harm) const;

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
  RoundingError rounding;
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
