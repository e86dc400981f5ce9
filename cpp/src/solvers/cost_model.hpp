// What each route is expected to cost, and so which one `solver = automatic` takes.
//
// The unit is one float64 operation of the product kernel at full speed. The constants are measured
// times in that unit; bench/solvers.py shows how well they choose.
#pragma once

#include "solvers/problem.hpp"

namespace eigenpca::cost {

// One symmetric matrix that Lanczos multiplies with.
struct Multiplier {
  Index size;
  Index block;        // vectors in a step
  double per_vector;  // the cost of multiplying one
};

Multiplier on_rows(const Problem& problem, Precision precision, Index count);
Multiplier on_matrix(Index size, Precision precision, Index count);

// The number of components: as asked, or a guess from the share of the variance.
Index expected_count(const Request& request);

// The number that Lanczos starts out for. For a share it is small, and grows as the values show.
Index first_count(const Request& request);

// All values and `count` vectors of a dense symmetric matrix.
double eigenpairs(Index size, Index count);

// One Lanczos step against a basis of this many vectors, and a whole run on a falling spectrum.
double lanczos_step(const Multiplier& multiplier, Index basis);
// `flatness` goes from there (0) to pure noise (1).
double lanczos_run(const Multiplier& multiplier, Index count, double flatness = 0);
// The most vectors that Lanczos holds before it restarts.
Index lanczos_capacity(const Multiplier& multiplier, Index count);

// Forming the smaller of A'A and AA' and decomposing it in the cheaper way.
double normal_equations(const Problem& problem, Precision precision);

// Whether a scatter of this width is worth trying in float32.
bool repays_float(const Rows& rows, Index width);
// The precision to start in.
Precision first_precision(const Problem& problem, bool transposed);
// That of the copy of a formed matrix that Lanczos multiplies with.
Precision matrix_precision(Index size, const Request& request);
// Whether that is likely to be exact enough, given the matrix's error and the copy's rounding.
bool leaves_room_for_float(const Problem& problem, double error, double rounding);
bool prefers_lanczos_on_rows(const Problem& problem, Precision precision);
bool prefers_lanczos_on_matrix(const Matrix& lower, const Request& request);
// After float32 products left `failed` of `size` pairs too inexact: whether to mend those alone
// rather than start again in float64.
bool prefers_refinement(Index failed, Index size);
// For values too small for plain Lanczos: whether to go on a decade at a time rather than densely.
bool prefers_deflation(const Problem& problem);
// Whether a solver named for the long side of the matrix may have its way.
bool affords_long_side(Index size);

// Bytes beyond the input.
double dense_bytes(Index size, Index count, Index cols);
double lanczos_bytes(const Multiplier& multiplier, Index count, Index cols);

}  // namespace eigenpca::cost
