// The way into this folder for rows.
#pragma once

#include "solvers/job.hpp"
#include "solvers/ladder.hpp"

namespace eigenpca {

// Climbs the ladder of row_ladder.hpp, from the named solver or else the cheapest rung.
Solution solve(const Job& job, Solver named, Team& team);

}  // namespace eigenpca
