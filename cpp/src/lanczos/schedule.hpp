// What Lanczos costs, and when to test it. A test is a Rayleigh-Ritz step: the eigenpairs of T and
// their residuals. It can cost more than many steps, so the steps still needed are forecast.
// Nothing here affects whether an answer is right. Costs are in flops of the product kernel.
#pragma once

#include "lanczos/operator.hpp"
#include "linalg/decompositions.hpp"

namespace eigenpca::lanczos {

// Thin products run below the kernel's full speed by this factor.
constexpr double kThinProductCost = 1.3;

// One step against a basis of this many vectors.
double step_cost(const OperatorCost& cost, Index basis_size);
// A whole run for `count` pairs. `flatness` goes from a falling spectrum (0) to pure noise (1).
double run_cost(const OperatorCost& cost, Index count, double flatness = 0);

// The most vectors that the basis holds before it restarts, and the memory that a run then takes.
Index capacity_for(const OperatorCost& cost, Index count);
double bytes_for(const OperatorCost& cost, Index count);

Index steps_to_first_test(const OperatorCost& cost, Index count);
// Given a forecast of the steps to convergence, and the cost of a test in steps.
Index steps_to_next_test(double forecast, double test_in_steps, Index basis_blocks);

// The "gain" is what one step takes off the logarithm of a residual. Both of these are Chebyshev's
// bound for the gap between the count-th value and the one a block further down.
//
// From the Ritz values as they lie.
double gain_from_values(const Vector& values, Index count, Index block);
// From the density of the spectrum. Early Ritz values lie far apart however dense that is; but each
// stands for as many of the `size` true values as its vector's weight in the random first block
// says.
double gain_from_density(const SymmetricEigen& projected, Index count, Index block, Index size);

// While the Ritz values do not yet add up to `wanted_sum`: how many pairs that will take, at least
// and likely, and how many more steps it takes to find that many.
Index count_for_sum(const Vector& values, double wanted_sum, Index size);
Index likely_count_for_sum(const Vector& values, double wanted_sum, Index size);
double steps_for_count(Index count, Index basis_size, Index block);

}  // namespace eigenpca::lanczos
