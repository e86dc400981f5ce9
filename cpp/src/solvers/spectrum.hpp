// The last steps that the routes have in common: from eigenpairs of M'M to a Spectrum.
#pragma once

#include "solvers/job.hpp"
#include "solvers/outcome.hpp"

namespace eigenpca {

// The discarded values count as known if their error is within this fraction of the first of them.
constexpr double kDiscardedTolerance = 0.01;

// Components from eigenvectors u of AA', as A'u made unit. That leaves the first `n_orthogonal`
// orthogonal; the others' values are too small for it, and they are orthogonalised in order.
Matrix components_from_left(const ScaledMatrix& a, const Matrix& left, Index n_orthogonal,
                            Team& team);

// `size` values: these, and 0 from A's greatest rank on.
Vector padded(const Job& job, const Vector& values, Index size);

// From all the values, and the components that are kept.
Spectrum spectrum_of(const Job& job, const ScaledMatrix& a, const Vector& values,
                     Matrix components);

// What rounding alone does to the last of these values, in multiples of its allowance, in a route
// that squares nothing. No route's error estimate is smaller.
double least_error_estimate(const Vector& values, const Contract& contract);

}  // namespace eigenpca
