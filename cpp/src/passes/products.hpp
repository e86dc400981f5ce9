// Passes that multiply M by a set of vectors, held one a row.
#pragma once

#include "input/centring.hpp"

namespace eigenpca {

// Q M'M for Q of b x width. It takes one pass, or two if M = A' and the rows are read in place.
Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors,
                      const Precision& precision, Team& team);

// U M for U of k x length, in float64: k combinations of M's rows.
Matrix combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients, Team& team);

// Q A'A in float64, with no block as wide as A if that is its long side.
Matrix scatter_product(const Rows& rows, const Centring& centring, const ConstMatrixRef& vectors,
                       Team& team);

}  // namespace eigenpca
