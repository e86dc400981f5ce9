// The rungs for a scatter whose rows are gone, taken as exact:  lanczos_on_matrix --> eigensolver.
// They are those of rows once A'A is formed. Values too small for them need a square root of it.
#pragma once

#include <optional>

#include "solvers/job.hpp"
#include "solvers/ladder.hpp"

namespace eigenpca {

// `lower` is the lower triangle of X'X, where the standardisation does not centre X. Its diagonal
// must lie far within float64's range. Nothing if the last value wanted is too small, or looks so.
std::optional<Solution> solve_scatter(Matrix lower, const Standardisation& standardisation,
                                      const Request& request, Team& team);

}  // namespace eigenpca
