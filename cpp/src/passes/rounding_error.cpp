#include "passes/rounding_error.hpp"

#include <algorithm>
#include <cmath>

#include "base/tuning.hpp"

namespace eigenpca {
namespace {

using Array = Eigen::ArrayXd;

// The worst error of a block's sums by Winograd's product, over that of plain ones.
constexpr double kBalancedWorst = 2.2;
// In roundoffs of float32: what rounding the cells adds to the norm, and the error of one block's
// sum.
constexpr double kUnseenCoarseError = 4;
constexpr double kBlockRoundoffs = 1;

}  // namespace

RoundingError::RoundingError(const OuterProducts& products, const Precision& precision)
    : precision_(precision),
      squares_(products.totals.squares),
      drift_(products.lower.diagonal() - squares_),
      block_squares_(precision.is_coarse() ? products.totals.block_squares : Vector()),
      greatest_cell_variance_(products.cell_variances.greatest),
      block_cell_variance_(products.cell_variances.squares.cwiseSqrt()),
      faint_(products.cell_variances.faint) {
  if (!has_rounded_cells()) return;
  // Zeros are not rounded.
  greatest_cell_variance_ = (squares_.array() > 0).select(greatest_cell_variance_, 0);
  block_cell_variance_ = (squares_.array() > 0).select(block_cell_variance_, 0);
}

void RoundingError::rescale(const Vector& further) {
  for (Vector* each : {&squares_, &drift_, &block_squares_, &greatest_cell_variance_,
                       &block_cell_variance_, &faint_}) {
    if (each->size() > 0) each->array() = each->array() * further.array() * further.array();
  }
  if (offset_.size() > 0) offset_.array() *= further.array();
}

double RoundingError::worst_norm() const {
  if (precision_.is_coarse()) return HUGE_VAL;
  // Whichever processor took the products.
  const bool may_be_balanced = squares_.size() / 2 >= tuning.least_balanced_products;
  const double terms =
      (may_be_balanced ? kBalancedWorst : 1) * kBlockDepth + 1.0 * tuning.blocks_per_carry;
  return (terms * precision_.roundoff + kUnseenDoubleError * kRoundoff<double>)*squares_.sum();
}

// The e for which the sums leave entry (i, j) off by about sqrt(e_i e_j). No column's drift is
// taken to be below the typical one. In 16 bits the drift is the cells', and says nothing of the
// sums.
Vector RoundingError::entry_sizes() const {
  if (has_rounded_cells()) return kBlockRoundoffs * precision_.roundoff * block_squares_;
  const Array relative = (squares_.array() > 0).select(drift_.array() / squares_.array(), 0);
  const auto varying = static_cast<double>(std::max<Index>((squares_.array() > 0).count(), 1));
  return drift_.cwiseAbs().cwiseMax(relative.abs().sum() / varying * squares_);
}

// The norm of a random matrix is twice that of its longest row (Bandeira and van Handel, 2016).
// Small terms lost beside an outlier are not random; they show as a trace that does not cancel.
// The rounding of the columns' factors is left out: it moves each value by a roundoff of itself.
ErrorNorm RoundingError::norm() const {
  if (!precision_.is_coarse()) return {0, unseen() + drift_.cwiseAbs().sum()};
  ErrorNorm norm = norm_of_sums();
  if (has_rounded_cells()) {
    const Vector& g = greatest_cell_variance_;
    norm.random += 2 * std::sqrt(squares_.sum()) *
                   (std::sqrt(g.sum()) + kDeviations * std::sqrt(g.maxCoeff()));
  }
  norm.systematic += std::abs(drift_.sum());
  return norm;
}

ErrorNorm RoundingError::norm_of_sums() const {
  const Vector e = entry_sizes();
  return {2 * std::sqrt(e.maxCoeff()) * std::sqrt(e.sum()) +
              kUnseenCoarseError * precision_.roundoff * squares_.maxCoeff(),
          unseen() + faint_.sum()};
}

// One pair may lie in a single column, whose drift was small by chance.
Vector RoundingError::cautious_entry_sizes() const {
  return entry_sizes().cwiseMax(kBlockRoundoffs * precision_.roundoff * block_squares_);
}

double RoundingError::least_of_values() const {
  const Vector e = cautious_entry_sizes();
  return kDeviations * std::sqrt(2.0) * (squares_.array() > 0).select(e, e.maxCoeff()).minCoeff();
}

PairErrors RoundingError::of_pairs(const Eigen::Ref<const Vector>& values,
                                   const ConstMatrixRef& vectors, const Vector& next_values) const {
  const auto or_zeros = [&](const Vector& x) -> Vector {
    return x.size() > 0 ? x : Vector::Zero(squares_.size());
  };
  return pair_errors({precision_.roundoff, norm().total(), squares_, block_squares_,
                      or_zeros(offset_), cautious_entry_sizes(), or_zeros(greatest_cell_variance_),
                      or_zeros(block_cell_variance_), has_rounded_cells() ? faint_ : drift_},
                     values, vectors, next_values);
}

}  // namespace eigenpca
