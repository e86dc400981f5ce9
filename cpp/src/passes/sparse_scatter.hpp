// Scatters of sparse rows from their stored entries alone, in float64. Only the centring's far
// columns are shifted, so the caller centres the result.
#pragma once

#include "passes/outer_products.hpp"

namespace eigenpca {

// The lower triangle of A'A.
Matrix sparse_outer_products(const Rows& rows, const Centring& centring, Team& team);

// That of AA', with its exact diagonal. It holds a transposed copy of the entries for the while.
OuterProducts sparse_gram(const Rows& rows, const Centring& centring, Team& team);

}  // namespace eigenpca
