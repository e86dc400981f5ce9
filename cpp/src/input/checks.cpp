#include "input/checks.hpp"

#include <cmath>
#include <stdexcept>

#include "base/text.hpp"

namespace eigenpca {

using std::to_string;

void check_ddof(double ddof) {
  if (!(ddof >= 0 && std::isfinite(ddof))) {
    throw std::invalid_argument("ddof must be finite and not negative, not " + shown(ddof));
  }
}

double checked_divisor(Index n, double total_weight, bool weighted, double ddof) {
  check_ddof(ddof);
  if (n == 0) throw std::invalid_argument("X has no rows");
  if (total_weight == 0) throw std::invalid_argument("all weights are zero");
  const double divisor = total_weight - ddof;
  constexpr double one_but_for_rounding = 1 - 1e-9;
  if (ddof == 0 || divisor >= one_but_for_rounding) return divisor;
  if (weighted) {
    throw std::invalid_argument("the weights sum to " + shown(total_weight) +
                                ", which is too little for ddof=" + shown(ddof) +
                                ": weights count rows. For weights that are shares, pass ddof=0");
  }
  throw std::invalid_argument("X has " + to_string(n) + (n == 1 ? " row" : " rows") +
                              ", too few for ddof=" + shown(ddof) + "; give at least " +
                              shown(std::ceil(ddof + 1)) + ", or pass ddof=0");
}

void check_has_columns(Index cols) {
  if (cols == 0) throw std::invalid_argument("X has no columns");
}

void check_names(const std::vector<std::string>& names, Index cols) {
  if (!names.empty() && static_cast<Index>(names.size()) != cols) {
    throw std::invalid_argument("there are " + to_string(names.size()) + " feature names for " +
                                to_string(cols) + " columns");
  }
}

void refuse_range() {
  throw std::invalid_argument(
      "the variances of X are beyond float64's range (1e-308 to 1e308); change its units, or pass "
      "scale=True, which copes until a column's weighted length leaves that range too");
}

}  // namespace eigenpca
