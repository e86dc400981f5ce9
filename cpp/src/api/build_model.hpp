// From a checked spectrum to a model: units, signs and null components.
#pragma once

#include "model/state.hpp"
#include "solvers/ladder.hpp"

namespace eigenpca {

// `epsilons` are those of the columns' types. `noise` is for a covariance that was given rather
// than made from rows: a value of at most its noise is null whatever else holds.
Model build_model(Solution solution, Origin origin, const Vector& mean, const Vector& epsilons,
                  const Vector& noise = {});

}  // namespace eigenpca
