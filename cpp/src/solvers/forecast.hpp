// Foresees from a sample of M's rows which precision will keep the contract, so that no pass is
// thrown away. A wrong forecast costs time, never accuracy.
#pragma once

#include "solvers/job.hpp"

namespace eigenpca {

// For a job whose M'M looks worth forming in float32: 16 bits, float32 or float64.
Precision foreseen_precision(const Job& job, bool transposed, Team& team);

}  // namespace eigenpca
