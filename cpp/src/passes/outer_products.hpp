// M'M by one pass, as the sum of the outer products of M's rows. Only its lower triangle is valid.
#pragma once

#include "passes/packers.hpp"

namespace eigenpca {

struct OuterProducts {
  Matrix lower;
  ColumnTotals totals;
  bool has_used_float64 = true;  // for any product
  CellVariances cell_variances{};
};

// Products are taken in the precision, and added up in float64.
OuterProducts outer_products(const Oriented& matrix, const Precision& precision, Team& team);

}  // namespace eigenpca
