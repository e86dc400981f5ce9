#include "api/features.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "base/contract.hpp"
#include "base/text.hpp"

namespace eigenpca {

Features::Features(const std::vector<double>& given, Index cols,
                   const std::vector<Index>& empty_columns) {
  using std::to_string;
  if (given.empty() && empty_columns.empty()) return;
  if (!given.empty() && static_cast<Index>(given.size()) != cols) {
    throw std::invalid_argument("feature_weights must have one entry for each of the " +
                                to_string(cols) + " columns, not " + to_string(given.size()));
  }
  weights = given.empty() ? Vector::Ones(cols).eval() : Vector::Map(given.data(), cols).eval();
  // Whatever was given for an empty column says nothing, and on a map is often NaN too.
  weights(empty_columns).setZero();
  // The cosine of a pole's latitude is just under 0 in float32.
  const double rounding = kFloat32Epsilon * weights.maxCoeff();
  for (Index j = 0; j < cols; ++j) {
    if (weights[j] >= -rounding) weights[j] = std::abs(weights[j]);
    if (!(weights[j] >= 0 && std::isfinite(weights[j]))) {
      throw std::invalid_argument("feature_weights[" + to_string(j) + "] is " + shown(weights[j]) +
                                  "; they must be finite and not negative");
    }
    if (weights[j] > 0) kept.push_back(j);
  }
  if (kept.empty()) {
    throw std::invalid_argument(static_cast<Index>(empty_columns.size()) == cols
                                    ? "every cell of X is NaN"
                                    : "feature_weights leave no column to fit");
  }
  if (static_cast<Index>(kept.size()) == cols) kept.clear();
  if (weights.isOnes(0)) weights = Vector();
}

Vector Features::kept_weights() const {
  const Vector own = of_kept(weights);
  return own.isOnes(0) ? Vector() : own;
}

}  // namespace eigenpca
