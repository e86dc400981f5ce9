// M'M for sparse rows that hold from about one cell in a hundred upwards. One operand is filled in,
// so that the products are of whole vectors, and the other's zeros are passed over.
#pragma once

#include "passes/outer_products.hpp"

namespace eigenpca {

// In flops of the product kernel; infinite for rows that are dense, or better filled in on both
// sides.
double half_dense_cost(const Rows& rows, const Precision& precision);

// As outer_products, for M = A with a shift in the far columns alone. In float32 or float64.
OuterProducts half_dense_products(const Oriented& matrix, const Precision& precision, Team& team);

}  // namespace eigenpca
