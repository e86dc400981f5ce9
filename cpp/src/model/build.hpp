// From a solver's spectrum to a model: units, signs and null components.
#pragma once

#include <array>

#include "model/state.hpp"
#include "solvers/problem.hpp"

namespace eigenpca {

// A value of at most its `noise`, if that is given, is null whatever else holds.
Model build_model(Spectrum spectrum, const Standard& standard, const Vector& mean, Origin origin,
                  Index passes, const Vector& noise = {});

// sums[p - 1] += the sum of shares^p
void add_power_sums(std::array<double, 3>& sums, const Vector& shares);

}  // namespace eigenpca
