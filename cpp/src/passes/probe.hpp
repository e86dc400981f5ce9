// The check's pass: R A'A in float64 for a few vectors R, two a pass, at little more than the cost
// of reading the rows. Rows of floats and sparse rows take loops that no solver uses.
#pragma once

#include "input/centring.hpp"

namespace eigenpca {

constexpr Index kProbes = 2;

// Its running sums are as long as the rows are many, and so off by up to n / 3 roundoffs. A row of
// no weight whose cells are near overflow can make it NaN.
Matrix probe_rows(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team);

}  // namespace eigenpca
