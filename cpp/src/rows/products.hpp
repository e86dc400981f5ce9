// Passes that multiply M by a set of vectors, held one a row.
#pragma once

#include "rows/frame.hpp"

namespace eigenpca {

// Q M'M for Q of b x width, with products in T. Dense rows are read once.
template <class T>
Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team);

// U A for U of k x n: k combinations of the rows.
Matrix combine_rows(const Rows& rows, const Frame& frame, const ConstMatrixRef& coefficients,
                    Team& team);

}  // namespace eigenpca
