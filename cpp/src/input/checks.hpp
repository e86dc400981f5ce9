// Refusals that every way of fitting shares. Each throws std::invalid_argument.
#pragma once

#include <string>
#include <vector>

#include "base/span.hpp"

namespace eigenpca {

// Refuses rows that leave no divisor for the variances, and returns total_weight - ddof.
double checked_divisor(Index n, double total_weight, bool weighted, double ddof);

void check_ddof(double ddof);
void check_has_columns(Index cols);
void check_names(const std::vector<std::string>& names, Index cols);

[[noreturn]] void refuse_range();

}  // namespace eigenpca
