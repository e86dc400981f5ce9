// The routes from rows to a spectrum, and the ladder that climbs them.
#pragma once

#include <cstdint>
#include <optional>

#include "solvers/lanczos.hpp"
#include "solvers/problem.hpp"

namespace eigenpca {

// Starts with `first`, or the cheapest route, and goes on until one keeps the contract.
Spectrum solve(Problem& problem, Solver first);

enum class Decomposition : std::uint8_t { cheapest, dense, lanczos };

// From A'A, or with `transposed` from AA'. Pairs too small for it are refined. Gives nothing only
// if float32 products were not good enough.
std::optional<Spectrum> solve_normal_equations(Problem& problem, bool transposed,
                                               Precision precision, Decomposition way);

// Lanczos on the lower triangle of M'M, which is `error` away from the true one.
Ritz lanczos_on_matrix(Matrix& lower, double error, const Problem& problem, double budget);

// Lanczos straight on the rows.
struct KrylovResult {
  Ending ending = Ending::too_slow;
  Spectrum spectrum;
};
KrylovResult solve_krylov(Problem& problem, Precision precision, double budget);

// Lanczos on the rows for values of any size. Throws if it does not converge.
Spectrum solve_deflated(Problem& problem);

// A blocked QR factorisation, then the SVD of its triangle.
Spectrum solve_svd(Problem& problem);

// Makes all pairs of M'M from `trusted` on as accurate as an SVD would. They are approximate
// eigenpairs of a matrix that was `error` away from M'M, and their vectors span the rest.
void refine(Problem& problem, bool transposed, Pairs& pairs, Index trusted, double error);

}  // namespace eigenpca
