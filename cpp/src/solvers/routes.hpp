// The routes from rows to a spectrum, a file each. None chooses what comes after it. A budget is
// the cost, in flops of the product kernel, past which Lanczos gives up.
#pragma once

#include "solvers/normal_matrix.hpp"
#include "solvers/outcome.hpp"
#include "solvers/tridiagonalised.hpp"

namespace eigenpca {

Outcome lanczos_on_rows(const Job& job, const ScaledMatrix& a, const Precision& precision,
                        double budget, Team& team);

// Lanczos multiplies by a copy of the normal matrix, in `copy_precision`.
Outcome lanczos_on_matrix(const Job& job, const NormalMatrix& normal,
                          const Precision& copy_precision, double budget, Team& team);

Outcome eigensolver(const Job& job, const Tridiagonalised& decomposed, Team& team);

// Makes the pairs that are not trusted as accurate as an SVD would. `a` has moments from a pass of
// their own. It takes the decomposition over, to free its memory early.
Outcome refinement(const Job& job, Tridiagonalised decomposed, const ScaledMatrix& a, Team& team);

Outcome deflation(const Job& job, const ScaledMatrix& a, Team& team);

Outcome svd(const Job& job, const ScaledMatrix& a, Team& team);

}  // namespace eigenpca
