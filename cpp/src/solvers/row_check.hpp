// The check of check.hpp, with the rows as its evidence.
#pragma once

#include "solvers/check.hpp"
#include "solvers/normal_matrix.hpp"
#include "solvers/outcome.hpp"

namespace eigenpca {

// `normal` is a matrix that is at hand, or null. It screens in place of the rows if it is the A'A
// of this spectrum, and surely within every pair's tolerance: for narrow rows, a pass would cost as
// much as the fit. Doubts are always settled by the rows.
Verdict check_against_rows(const Job& job, const Spectrum& spectrum, const NormalMatrix* normal,
                           Team& team);

}  // namespace eigenpca
