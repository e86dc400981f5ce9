// The check's pass: R A'A for a few vectors R, at little more than the cost of reading the rows.
// Row-major and sparse rows take loops that no solver uses.
#pragma once

#include "input/centring.hpp"

namespace eigenpca {

// How many vectors one pass takes.
constexpr Index kProbes = kernels::kProbesIn<double>;
constexpr Index kCoarseProbes = kernels::kProbesIn<float>;

// In float64. Its running sums are as long as the rows are many, and so off by up to n / 3
// roundoffs. A row of no weight whose cells are near overflow can make it NaN.
Matrix probe_rows(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team);

// Whether a pass in float32 can take these rows; and that pass, for kCoarseProbes vectors.
bool can_probe_coarsely(const Rows& rows, const Centring& centring);
Matrix probe_coarsely(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team);

}  // namespace eigenpca
