// The routes from rows to a spectrum, a file each. None chooses what comes after it.
#pragma once

#include "lanczos/lanczos.hpp"
#include "solvers/normal_matrix.hpp"

namespace eigenpca {

// The discarded values count as known if their error is within this fraction of the first of them.
constexpr double kDiscardedTolerance = 0.01;

// lanczos_routes.cpp. A budget is in flops of the product kernel.

Outcome lanczos_on_rows(const Job& job, const ScaledMatrix& matrix, const Precision& precision,
                        double budget, Team& team);

Outcome lanczos_on_matrix(const Job& job, const NormalMatrix& normal, const Precision& copy,
                          double budget, Team& team);

// What those two, deflation and fit_covariance tell Lanczos, and make of its result.
lanczos::Operator operator_of(const Job& job, const ScaledMatrix& matrix,
                              const Precision& precision, Index count, Team& team);
lanczos::Operator operator_of(const Matrix& lower, double error, const Precision& copy, Index count,
                              Team& team);
lanczos::Target target_for(const Request& request, const Scaling& scaling, double budget);
Outcome outcome_of(lanczos::Result result, const Request& request,
                   std::shared_ptr<const Scaling> scaling);
// About how far a copy in that precision is from the matrix.
double rounding_of_copy(const Matrix& lower, const Precision& copy);

// deflation.cpp

Outcome deflation(const Job& job, const ScaledMatrix& matrix, Team& team);

// eigensolver.cpp

// All values of a normal matrix, and the means to any of its vectors.
struct Reduced {
  // The reduction works in place, so `normal` keeps a copy of its triangle only if it may vouch.
  Reduced(const Job& job, NormalMatrix given, Team& team);

  NormalMatrix normal;
  std::unique_ptr<const SymmetricEigen> eigen;
  Vector values;      // one for each column of M; 0 past A's greatest rank
  Index trusted = 0;  // how many leading pairs keep the contract despite normal.error
};

Outcome eigensolver(const Job& job, const Reduced& reduced, Team& team);

// The leading pairs that the job asks for, from all values and enough vectors at M's full width.
Spectrum selected(const Job& job, const ScaledMatrix& matrix, bool transposed, const Vector& values,
                  Matrix vectors, Index trusted, Team& team);

// square_root.cpp: the routes that square nothing.

// Makes the pairs that are not trusted as accurate as an SVD would. `exact` has measured moments.
Outcome refinement(const Job& job, Reduced reduced, const ScaledMatrix& exact, Team& team);

Outcome svd(const Job& job, const ScaledMatrix& matrix, Team& team);

// The error of such a route in the last of these values, over what the contract allows. No route's
// is smaller: it is what rounding the cells of A, and of a vector, can do.
double least_error_estimate(const Vector& values, const Contract& contract);

}  // namespace eigenpca
