// M'M by one pass, as the sum of the outer products of M's rows. Only its lower triangle is valid.
#pragma once

#include "input/centring.hpp"
#include "passes/column_totals.hpp"

namespace eigenpca {

// The depth of a packed block, in cells: the most terms in a running sum of its products.
constexpr Index kBlockDepth = 256;

struct OuterProducts {
  Matrix lower;
  ColumnTotals totals;
};

// The fused pass: each block of rows is read, shifted and packed once, tallied, and used as both
// operands. Products are taken in T and added up in float64.
template <class T>
OuterProducts outer_products(const Oriented& matrix, Team& team);

// For rows that ByteReader can read: exactly Y'Y and Y's sums, with Y the bytes made signed.
OuterProducts byte_outer_products(const Oriented& matrix, Team& team);

}  // namespace eigenpca
