// What each route is expected to cost, and so which rung comes first or next. A wrong guess here
// costs time, never accuracy.
//
// The unit is one float64 operation of the product kernel at full speed. The constants are measured
// times in that unit; bench/solvers.py shows how well they choose.
#pragma once

#include "lanczos/operator.hpp"
#include "solvers/job.hpp"

namespace eigenpca::cost {

// The number of components: as asked, or a guess from the share of the variance.
Index expected_count(const Request& request);
// The number that Lanczos starts out for. For a share it is small, and grows as the values show.
Index first_count(const Request& request);

// Lanczos's products, for `count` pairs.
lanczos::OperatorCost on_rows(const Job& job, const Precision& precision, Index count);
lanczos::OperatorCost on_matrix(Index size, const Precision& precision, Index count);

// Forming the smaller of A'A and AA', and decomposing it in the cheaper way. `flatness` is as for
// lanczos::run_cost.
double forming_and_decomposing(const Job& job, const Precision& precision, double flatness);

// The precision that Lanczos on the rows starts in.
Precision precision_on_rows(const Job& job);
// The precision to form M'M in, as far as the types and the shape tell.
Precision likely_precision(const Job& job, bool transposed);
// Whether a scatter of this width is worth trying in float32.
bool repays_float32(const Rows& rows, Index width);
// The precision of the copy of a formed matrix that Lanczos should try first.
Precision copy_precision(const Matrix& lower, const Request& request);

// Whether rounding to 16 bits is quicker than float32, where it is accurate enough.
bool may_round(const Rows& rows, bool transposed);

// A whole run of Lanczos on the rows in this precision, with the passes before and after it.
double run_on_rows(const Job& job, const Precision& precision, double flatness);
// Beside forming M'M in the precision `forming`.
bool prefers_lanczos_on_rows(const Job& job, const Precision& precision, const Precision& forming,
                             double flatness);
bool prefers_lanczos_on_matrix(const Matrix& lower, const Request& request);
// After coarse products left only `n_trusted` of `n_pairs` pairs trusted: whether to mend the
// others rather than start again in a finer precision.
bool prefers_refinement(Index n_trusted, Index n_pairs);
// For values too small for plain Lanczos: whether to go on a decade at a time rather than directly.
bool prefers_deflation(const Job& job);

// Bytes beyond the input: for matrices of size x size, for a job's direct routes, and for its
// Lanczos.
double direct_bytes(Index size);
double direct_bytes(const Job& job);
double lanczos_bytes(const Job& job);

}  // namespace eigenpca::cost
