// How Q is distributed for normal rows, given only the spectrum and the number of rows.
//
// In the components' axes, a fitted row of n centred normal ones is sqrt((n - 1) / n) z, where
// z = s * u, s holds the singular values, and u is a random unit vector in N = n - 1 dimensions.
// Its Q is the sum of its squares past the k-th.
//
// A new row lies further out, because the components were not turned towards it. It is distributed
// as a fitted row is under the model of the others, whose scatter is diag(s^2) - z z'. That has the
// eigenvalues mu that solve
//   sum z^2 / (s^2 - mu) = 1,
// and z has the squared length 1 / sum z^2 / (s^2 - mu)^2 along each one's vector. Q is n / (n - 1)
// times the sum of those lengths past the k-th, which is simulated.
#pragma once

#include <array>

#include "linalg/matrix.hpp"
#include "model/distributions.hpp"

namespace eigenpca {

// The sums of the first, second and third powers of some values.
using PowerSums = std::array<double, 3>;

PowerSums power_sums(const Vector& values);

// The eigenvalues that a model did not keep, as shares of its total variance, because the cube of a
// variance may leave float64.
struct Discarded {
  Vector listed;         // from the largest down
  PowerSums unlisted{};  // of the others: a file of format version 1 has only these

  PowerSums sums() const;
};

// Values may be in any unit. The cumulants are those of Q in that unit if the values are s^2 / N.
struct QSpectrum {
  Vector kept;  // positive, and falling
  Discarded discarded;
  double unlisted_count = 0;
  double freedom = 0;  // N
};

// Of the sum of z^2 past the k-th, exactly.
Cumulants fitted_cumulants(const QSpectrum& spectrum);

// Of the same sum under the model of the other rows. The simulation has a fixed seed.
Cumulants held_out_cumulants(const QSpectrum& spectrum);

}  // namespace eigenpca
