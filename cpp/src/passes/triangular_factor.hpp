// A blocked QR factorisation of the rows, by one pass.
#pragma once

#include "input/centring.hpp"

namespace eigenpca {

// The triangle R of a QR factorisation of M V', or of M itself without V: R'R = V M'M V', but
// nothing is squared on the way.
Eigen::MatrixXd triangular_factor(const Oriented& matrix, const Matrix* vectors, Team& team);

}  // namespace eigenpca
