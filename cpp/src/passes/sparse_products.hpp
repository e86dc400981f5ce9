// Products with sparse rows from the stored entries alone. With B and the offset o as
// SparseReader gives them, F the factors and r the root weights:
//   A Q' = diag(r) (B F Q' - 1 o' F Q'),      A'Y = F (B' diag(r) Y - o r'Y).
#pragma once

#include "input/centring.hpp"

namespace eigenpca {

// For at most kernels::kSparseWidthMultiple vectors.
template <class T>
Matrix sparse_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team);

Matrix sparse_combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients, Team& team);

}  // namespace eigenpca
