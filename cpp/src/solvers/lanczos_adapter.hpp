// Between PCA and lanczos/, which knows only operators: what the routes tell it, and what they make
// of its result.
#pragma once

#include "lanczos/lanczos.hpp"
#include "solvers/job.hpp"
#include "solvers/outcome.hpp"

namespace eigenpca {

// M'M for the M whose short side is across, by a pass for each product. The block suits `count`
// pairs.
lanczos::Operator operator_of(const Job& job, const ScaledMatrix& a, const Precision& precision,
                              Index count, Team& team);

// A copy of a symmetric matrix that is `error` away from the true one.
lanczos::Operator operator_of(const Matrix& lower, double error, const Precision& copy_precision,
                              Index count, Team& team);

lanczos::Target target_for(const Request& request, const Scaling& scaling, double budget);

// For an operator of this size, with products in this precision. The vectors are still its own.
Outcome outcome_of(lanczos::Result result, Index size, const Precision& precision,
                   const Request& request, std::shared_ptr<const Scaling> scaling);

}  // namespace eigenpca
