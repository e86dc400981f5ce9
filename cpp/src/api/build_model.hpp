// From a checked spectrum to a model: units, signs and null components.
#pragma once

#include "api/features.hpp"
#include "model/state.hpp"
#include "solvers/ladder.hpp"

namespace eigenpca {

// Makes the largest entry of each row positive. Returns what each was multiplied by.
Vector fix_signs(Matrix& components);

// The solution, `mean` and `epsilons` are of the kept columns, and the model has them all.
// `epsilons` are those of the columns' types. `noise` is for a covariance that was given rather
// than made from rows: a value of at most its noise is null whatever else holds.
Model build_model(Solution solution, Origin origin, const Features& features, const Vector& mean,
                  const Vector& epsilons, const Vector& noise = {});

}  // namespace eigenpca
