// Passes that multiply M by a set of vectors, held one a row.
#pragma once

#include <Eigen/Core>

#include "rows/frame.hpp"

namespace eigenpca {

// Q M'M for Q of b x width, with products in T. Dense rows are read once.
template <class T>
Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team);

// U A for U of k x n: k combinations of the rows.
Matrix combine_rows(const Rows& rows, const Frame& frame, const ConstMatrixRef& coefficients,
                    Team& team);

// The triangle R of a QR factorisation of M V', or of M itself without V: R'R = V M'M V', but
// nothing is squared on the way.
Eigen::MatrixXd triangular_factor(const Oriented& matrix, const Matrix* vectors, Team& team);

}  // namespace eigenpca
