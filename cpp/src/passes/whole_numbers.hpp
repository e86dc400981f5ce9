// Scatters of small whole numbers, whatever type holds them. Less a whole shift they multiply
// exactly, and several times as fast as doubles.
#pragma once

#include "passes/outer_products.hpp"

namespace eigenpca {

// Whether M'M looks fit for integer products, from the type or from a few rows. A wrong guess
// costs time only: blocks of other numbers are multiplied in float64.
bool has_integer_products(const Rows& rows, bool center, bool transposed = false);

// With all factors 1, and a whole shift that suits the rows. That is near `mean` unless one shift
// for all columns makes the numbers smaller.
Centring whole_centring(const Rows& rows, bool center, const Shift& mean);

// If the products were exact, moves their shift to the whole number nearest to the mean.
bool recentre_exactly(OuterProducts& products, Centring& centring, double weight);

}  // namespace eigenpca
