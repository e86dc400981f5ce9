#include "passes/rounding_error.hpp"

#include <algorithm>
#include <cmath>

#include "base/tuning.hpp"

namespace eigenpca {
namespace {

using Array = Eigen::ArrayXd;

// In roundoffs of float64, what the diagonal cannot show: the error within one block, which the
// tally shares, and that of centring, scaling and the eigensolver.
constexpr double kUnseenDoubleError = 32;
// The worst error of a block's sums by Winograd's product, over that of plain ones.
constexpr double kBalancedWorst = 2.2;
// In roundoffs of float32: the rounding of the cells themselves, and a single entry that is worse
// than the diagonal happens to be. The first is for the norm, the others for one pair.
constexpr double kUnseenCoarseError = 4;
constexpr double kCellRoundoffs = 2;
constexpr double kLoneEntryRoundoffs = 16;
// In those roundoffs: the error of one block's sum, and what no value's error is taken to be under.
constexpr double kBlockRoundoffs = 1;
constexpr double kLeastRoundoffs = 8;
// Sums of terms of like sizes stay within this many.
constexpr double kUsualRoundoffs = 4;
// A normal error is taken to be this many standard deviations, and the squared length of a vector
// of them this many times its mean, besides that much of its largest.
constexpr double kDeviations = 5;
constexpr double kSquaresMargin = 1.5;
// A cluster of m values, each two coupled by x, spreads by 2 sqrt(m) x: 4 would be exact.
constexpr double kCouplingMargin = 6;
// A column with this share of the drift is one of at most so many that are counted apart.
constexpr double kLargeDriftShare = 1.0 / 32;
// What some pairs leave of the diagonal, or of the offset, is known to this share of it.
constexpr double kRestMargin = 4e-5;

// The shift that couplings of these variances give a value, across these gaps: a root of
//   shift = margin * sum variance / max(gap, shift),
// whose right side falls. So a guess and its image lie on either side of the root.
double second_order(const Array& variances, const Array& gaps, double guess) {
  const auto image = [&](double shift) {
    return kCouplingMargin * (variances / gaps.max(shift)).sum();
  };
  const double first = image(guess);
  if (first <= guess) return first;
  guess = std::sqrt(guess * first);
  return std::max(guess, image(guess));
}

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
  const double unseen = kUnseenDoubleError * kRoundoff<double> * squares_.sum();
  if (!precision_.is_coarse()) return {0, unseen + drift_.cwiseAbs().sum()};
  const Vector e = entry_sizes();
  double random = 2 * std::sqrt(e.maxCoeff()) * std::sqrt(e.sum()) +
                  kUnseenCoarseError * precision_.roundoff * squares_.maxCoeff();
  if (has_rounded_cells()) {
    const Vector& g = greatest_cell_variance_;
    random += 2 * std::sqrt(squares_.sum()) *
              (std::sqrt(g.sum()) + kDeviations * std::sqrt(g.maxCoeff()));
  }
  return {random, unseen + faint_.sum() + std::abs(drift_.sum())};
}

double RoundingError::least_of_values() const {
  const Vector e = entry_sizes().cwiseMax(kBlockRoundoffs * precision_.roundoff * block_squares_);
  return kDeviations * std::sqrt(2.0) * (squares_.array() > 0).select(e, e.maxCoeff()).minCoeff();
}

// For a vector x of column sizes, x(v) stands for sum v_j^2 x_j. The coupling v_i'E v_j has the
// variance 2 e(v_i) e(v_j) from the sums, and t_i g(v_j) + t_j g(v_i) from cells of variance g.
PairErrors RoundingError::of_pairs(const Eigen::Ref<const Vector>& values,
                                   const ConstMatrixRef& vectors, const Vector& next_values) const {
  const double next_value = next_values.maxCoeff();
  const double u = precision_.roundoff;
  const Index count = values.size();
  const Vector zero = Vector::Zero(squares_.size());
  const Vector e = entry_sizes().cwiseMax(kBlockRoundoffs * u * block_squares_);
  const Vector& g = has_rounded_cells() ? greatest_cell_variance_ : zero;
  const Vector& block_g = has_rounded_cells() ? block_cell_variance_ : zero;
  const Vector& offset = offset_.size() > 0 ? offset_ : zero;
  // Lost terms add up in step, as do faint cells' errors. They come to no more than the square of
  // sum |v_j| sqrt(drift_j), nor than the trace; the first serves the few columns that have most of
  // them.
  const Vector& drift = has_rounded_cells() ? faint_ : drift_;
  const auto is_large = drift.array().abs() > kLargeDriftShare * drift.cwiseAbs().sum();
  const Vector large_roots = is_large.select(drift.cwiseAbs().cwiseSqrt(), 0);
  // Where terms are lost, the random errors are large too, and may hide their trace by chance.
  const Array unusual = (drift.cwiseAbs() - kUsualRoundoffs * u * block_squares_).cwiseMax(0);
  const double rest_root = std::sqrt(std::abs(is_large.select(0, drift).sum()) +
                                     is_large.select(0, unusual).matrix().norm());
  const double all_lost_root = large_roots.norm() + rest_root;

  Array e_of(count), g_of(count), block_g_of(count), q_of(count), replaced(count),
      most_replaced(count), lone(count), lost(count), t(count);
  Vector v2;
  Array unspanned = Array::Ones(squares_.size());  // the most that v_j^2 is in any other pair
  Vector rest = (1 + kRestMargin) * squares_;      // the sum of t v_j^2 over the other pairs
  double rest_of_offset = (1 + kRestMargin) * offset.squaredNorm();
  for (Index i = 0; i < count; ++i) {
    v2 = vectors.row(i).cwiseAbs2();
    rest -= values[i] * v2;
    unspanned -= v2.array();
    e_of[i] = v2.dot(e);
    g_of[i] = v2.dot(g);
    block_g_of[i] = v2.dot(block_g);
    q_of[i] = v2.dot(squares_);
    // The cells' part of the diagonal is replaced by the exact one, though v'E v counted on it.
    replaced[i] = v2.cwiseAbs2().cwiseProduct(squares_).dot(g);
    most_replaced[i] = v2.cwiseProduct(squares_).cwiseProduct(g).maxCoeff();
    lone[i] = v2.cwiseProduct(block_squares_).maxCoeff();
    lost[i] = std::pow(vectors.row(i).cwiseAbs().dot(large_roots) + rest_root, 2);
    const double of_offset = std::pow(vectors.row(i).dot(offset), 2);
    rest_of_offset -= of_offset;
    t[i] = std::max(values[i], 0.0) + of_offset;  // before centring
  }
  const double t1 = std::max(values[0], 0.0) + offset.squaredNorm();
  const double longest = squares_.maxCoeff();

  // The parts that are normal: the variance of |E v|'s largest entry, and the sum of all theirs.
  const Array of_cells = block_squares_.sum() * block_g_of + t * g.sum() + 4 * longest * g_of;
  const Array variances = 2 * e_of * e.sum() + of_cells;
  const Array largest_variance = 2 * e_of * e.maxCoeff() + t1 * g_of + t * g.maxCoeff();
  const Array others = kCellRoundoffs * u * ((t1 * q_of).sqrt() + (t * longest).sqrt()) +
                       kLoneEntryRoundoffs * u * (lone * block_squares_.maxCoeff()).sqrt() +
                       lost.sqrt() * all_lost_root + kLeastRoundoffs * u * t +
                       kUnseenDoubleError * kRoundoff<double> * squares_.sum();
  const auto length = [&](const Array& all, const Array& largest) -> Vector {
    return (kSquaresMargin * all + kDeviations * kDeviations * largest).sqrt() + others;
  };
  // M shortens E v, most of which lies along small pairs.
  const double mean_e = std::min(e.sum(), e.dot(squares_) / values[0]);
  PairErrors errors{{},
                    length(variances, largest_variance),
                    length(2 * e_of * mean_e + of_cells, largest_variance),
                    Vector(count)};

  // Beside the replaced diagonal, the offset's part of t may count double.
  const Array t_at_most = 2 * t - values.array().max(0.0);
  errors.values = kDeviations * (2 * e_of.square() + 4 * (t_at_most * g_of + replaced)).sqrt() +
                  u * (2 * kCellRoundoffs * (t * q_of).sqrt() + kLoneEntryRoundoffs * lone +
                       kLeastRoundoffs * t) +
                  lost + kUnseenDoubleError * kRoundoff<double> * squares_.sum();
  // Another pair may have a far larger error than these, as the difference of two long and nearly
  // equal columns has. Its true value may then lie above theirs.
  const auto most_of = [&](const Vector& x) {
    return std::min(x.maxCoeff(),
                    x.mean() + (unspanned.max(0.0) * (x.array() - x.mean()).max(0.0)).sum());
  };
  const double other_t = std::max(next_value, 0.0) + std::max(rest_of_offset, 0.0);
  const double other_q = most_of(squares_);
  const double other_replaced = std::min(other_q * most_of(g), most_of(squares_.cwiseProduct(g)));
  const double other_lost_root =
      std::min(all_lost_root, large_roots.dot(unspanned.max(0.0).sqrt().matrix()) + rest_root);
  const double hidden = kDeviations * std::sqrt(2 * std::pow(most_of(e), 2) +
                                                4 * (other_t * most_of(g) + other_replaced)) +
                        u * (2 * kCellRoundoffs * std::sqrt(other_t * other_q) +
                             kLoneEntryRoundoffs * most_of(block_squares_)) +
                        other_lost_root * other_lost_root;
  const double most_of_others =
      count < squares_.size() ? next_value + std::min(hidden, norm().total()) : 0;

  // The pairs that are not at hand may lie anywhere below the next value. But with s one of their
  // values, 1 / (t - s) = 1 / t + (s / t) / (t - s), and the s add up to what is left of the trace.
  // So all of their coupling counts across the gap t, and only a part across the narrow
  // ones. That part is dealt out to the next values in turn, and the last takes the rest.
  rest = rest.cwiseMax(0);
  const Vector of_diagonal = 4 * rest.cwiseProduct(squares_).cwiseProduct(g);
  const Array weighted =
      2 * e_of * e.dot(rest) + t * g.dot(rest) + g_of * std::max(next_value, 0.0) * rest.sum();
  const Array of_one = 2 * e_of * most_of(e) + t * most_of(g) + g_of * other_t +
                       4 * most_replaced.min(g_of * other_q);
  const Index known = next_values.size();
  Array couplings(count + known + 1), gaps(count + known + 1);
  for (Index i = 0; i < count; ++i) {
    couplings.head(count) = 2 * e_of[i] * e_of + t[i] * g_of + g_of[i] * t +
                            4 * (replaced[i] * replaced).sqrt() + lost[i] * lost / kCouplingMargin;
    couplings[i] = 0;
    gaps.head(count) = (values.array() - values[i]).abs();
    const double all = count < squares_.size() ? variances[i] : 0;
    const double part = weighted[i] + vectors.row(i).cwiseAbs2().dot(of_diagonal);
    const bool is_less = part < all * values[i];
    double near = is_less ? part / values[i] : all;
    for (Index j = 0; j < known; ++j) {
      near -= couplings[count + j] = j + 1 < known ? std::min(near, of_one[i]) : near;
      gaps[count + j] = values[i] - next_values.tail(known - j).maxCoeff();
    }
    if (all > 0) couplings[count] += lost[i] * other_lost_root * other_lost_root / kCouplingMargin;
    couplings[count + known] = is_less ? all : 0;
    gaps[count + known] = values[i];
    const double shift = second_order(couplings, gaps, errors.values[i]);
    errors.beyond_first_order[i] = std::max(shift, most_of_others - values[i]);
    errors.values[i] = std::max(errors.values[i] + shift, most_of_others - values[i]);
    // Within a cluster E chooses the vectors, and v'E v is as large as the shift.
    errors.residuals[i] = std::hypot(errors.residuals[i], shift);
    errors.long_residuals[i] = std::hypot(errors.long_residuals[i], shift);
  }
  return errors;
}

}  // namespace eigenpca
