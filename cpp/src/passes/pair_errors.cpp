#include "passes/pair_errors.hpp"

#include <algorithm>
#include <cmath>

#include "base/precision.hpp"

namespace eigenpca {
namespace {

using Array = Eigen::ArrayXd;

// In roundoffs of float32: the rounding of the cells themselves, a single entry that is worse than
// the diagonal happens to be, and what no value's error is taken to be under.
constexpr double kCellRoundoffs = 2;
constexpr double kLoneEntryRoundoffs = 16;
constexpr double kLeastRoundoffs = 8;
// Sums of terms of like sizes stay within this many.
constexpr double kUsualRoundoffs = 4;
// The squared length of a vector of normal errors is taken to be this many times its mean, besides
// kDeviations of its largest.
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

// For a vector x of column sizes, x(v) stands for sum v_j^2 x_j. The coupling v_i'E v_j has the
// variance 2 e(v_i) e(v_j) from the sums, and t_i g(v_j) + t_j g(v_i) from cells of variance g.
struct Estimate : ErrorSizes {
  Estimate(const ErrorSizes& sizes, const Eigen::Ref<const Vector>& given_values,
           const ConstMatrixRef& given_vectors, const Vector& given_next_values);

  PairErrors first_order() const;
  void add_second_order(PairErrors& errors) const;
  double most_of_others() const;

  // The most that x(v) is for a pair that is not at hand.
  double most_of(const Vector& x) const {
    return std::min(x.maxCoeff(), x.mean() + (unspanned * (x.array() - x.mean()).max(0.0)).sum());
  }

  const Eigen::Ref<const Vector>& values;
  const ConstMatrixRef& vectors;
  const Vector& next_values;
  const Index count = values.size();
  const double next_value = next_values.maxCoeff();
  const double u = roundoff;

  // The roots of the lost terms: of the columns that have most of them, of the rest, and of all.
  Vector large_roots;
  double rest_root, all_lost_root;
  // For each pair. The first four are x(v), where q is the squares.
  Array e_of, g_of, block_g_of, q_of, replaced, most_replaced, lone, lost, t;
  Array variances, of_cells;  // the sum over E v's entries, and the rounded cells' part of it
  // Of the pairs that are not at hand.
  Array unspanned;  // the most that v_j^2 is in any
  Vector rest;      // the sum of t v_j^2 over all
  double other_t, other_q, other_lost_root;
};

Estimate::Estimate(const ErrorSizes& sizes, const Eigen::Ref<const Vector>& given_values,
                   const ConstMatrixRef& given_vectors, const Vector& given_next_values)
    : ErrorSizes(sizes),
      values(given_values),
      vectors(given_vectors),
      next_values(given_next_values) {
  // Lost terms add up in step, as do faint cells' errors. They come to no more than the square of
  // sum |v_j| sqrt(drift_j), nor than the trace; the first serves the few columns that have most of
  // them.
  const auto is_large = drift.array().abs() > kLargeDriftShare * drift.cwiseAbs().sum();
  large_roots = is_large.select(drift.cwiseAbs().cwiseSqrt(), 0);
  // Where terms are lost, the random errors are large too, and may hide their trace by chance.
  const Array unusual = (drift.cwiseAbs() - kUsualRoundoffs * u * block_squares).cwiseMax(0);
  rest_root = std::sqrt(std::abs(is_large.select(0, drift).sum()) +
                        is_large.select(0, unusual).matrix().norm());
  all_lost_root = large_roots.norm() + rest_root;

  for (Array* each :
       {&e_of, &g_of, &block_g_of, &q_of, &replaced, &most_replaced, &lone, &lost, &t})
    each->resize(count);
  Vector v2;
  unspanned = Array::Ones(squares.size());
  rest = (1 + kRestMargin) * squares;
  double rest_of_offset = (1 + kRestMargin) * offset.squaredNorm();
  for (Index i = 0; i < count; ++i) {
    v2 = vectors.row(i).cwiseAbs2();
    rest -= values[i] * v2;
    unspanned -= v2.array();
    e_of[i] = v2.dot(e);
    g_of[i] = v2.dot(g);
    block_g_of[i] = v2.dot(block_g);
    q_of[i] = v2.dot(squares);
    // The cells' part of the diagonal is replaced by the exact one, though v'E v counted on it.
    replaced[i] = v2.cwiseAbs2().cwiseProduct(squares).dot(g);
    most_replaced[i] = v2.cwiseProduct(squares).cwiseProduct(g).maxCoeff();
    lone[i] = v2.cwiseProduct(block_squares).maxCoeff();
    lost[i] = std::pow(vectors.row(i).cwiseAbs().dot(large_roots) + rest_root, 2);
    const double of_offset = std::pow(vectors.row(i).dot(offset), 2);
    rest_of_offset -= of_offset;
    t[i] = std::max(values[i], 0.0) + of_offset;  // before centring
  }
  rest = rest.cwiseMax(0);
  unspanned = unspanned.max(0.0);
  other_t = std::max(next_value, 0.0) + std::max(rest_of_offset, 0.0);
  other_q = most_of(squares);
  other_lost_root = std::min(all_lost_root, large_roots.dot(unspanned.sqrt().matrix()) + rest_root);
  of_cells = block_squares.sum() * block_g_of + t * g.sum() + 4 * squares.maxCoeff() * g_of;
  variances = 2 * e_of * e.sum() + of_cells;
}

PairErrors Estimate::first_order() const {
  const double t1 = std::max(values[0], 0.0) + offset.squaredNorm();
  const double longest = squares.maxCoeff();

  // The variance of E v's largest entry, and the parts of |E v| that are not normal.
  const Array largest_variance = 2 * e_of * e.maxCoeff() + t1 * g_of + t * g.maxCoeff();
  const Array others = kCellRoundoffs * u * ((t1 * q_of).sqrt() + (t * longest).sqrt()) +
                       kLoneEntryRoundoffs * u * (lone * block_squares.maxCoeff()).sqrt() +
                       lost.sqrt() * all_lost_root + kLeastRoundoffs * u * t +
                       kUnseenDoubleError * kRoundoff<double> * squares.sum();
  const auto length = [&](const Array& all, const Array& largest) -> Vector {
    return (kSquaresMargin * all + kDeviations * kDeviations * largest).sqrt() + others;
  };
  // M shortens E v, most of which lies along small pairs.
  const double mean_e = std::min(e.sum(), e.dot(squares) / values[0]);
  PairErrors errors{{},
                    length(variances, largest_variance),
                    length(2 * e_of * mean_e + of_cells, largest_variance),
                    Vector(count)};

  // Beside the replaced diagonal, the offset's part of t may count double.
  const Array t_at_most = 2 * t - values.array().max(0.0);
  errors.values = kDeviations * (2 * e_of.square() + 4 * (t_at_most * g_of + replaced)).sqrt() +
                  u * (2 * kCellRoundoffs * (t * q_of).sqrt() + kLoneEntryRoundoffs * lone +
                       kLeastRoundoffs * t) +
                  lost + kUnseenDoubleError * kRoundoff<double> * squares.sum();
  return errors;
}

// Another pair may have a far larger error than these, as the difference of two long and nearly
// equal columns has. Its true value may then lie above theirs.
double Estimate::most_of_others() const {
  const double other_replaced = std::min(other_q * most_of(g), most_of(squares.cwiseProduct(g)));
  const double hidden = kDeviations * std::sqrt(2 * std::pow(most_of(e), 2) +
                                                4 * (other_t * most_of(g) + other_replaced)) +
                        u * (2 * kCellRoundoffs * std::sqrt(other_t * other_q) +
                             kLoneEntryRoundoffs * most_of(block_squares)) +
                        other_lost_root * other_lost_root;
  return count < squares.size() ? next_value + std::min(hidden, norm) : 0;
}

// The pairs that are not at hand may lie anywhere below the next value. But with s one of their
// values, 1 / (t - s) = 1 / t + (s / t) / (t - s), and the s add up to what is left of the trace.
// So all of their coupling counts across the gap t, and only a part across the narrow
// ones. That part is dealt out to the next values in turn, and the last takes the rest.
void Estimate::add_second_order(PairErrors& errors) const {
  const Vector of_diagonal = 4 * rest.cwiseProduct(squares).cwiseProduct(g);
  const Array weighted =
      2 * e_of * e.dot(rest) + t * g.dot(rest) + g_of * std::max(next_value, 0.0) * rest.sum();
  const Array of_one = 2 * e_of * most_of(e) + t * most_of(g) + g_of * other_t +
                       4 * most_replaced.min(g_of * other_q);
  const double highest_other = most_of_others();
  const Index known = next_values.size();
  Array couplings(count + known + 1), gaps(count + known + 1);
  for (Index i = 0; i < count; ++i) {
    couplings.head(count) = 2 * e_of[i] * e_of + t[i] * g_of + g_of[i] * t +
                            4 * (replaced[i] * replaced).sqrt() + lost[i] * lost / kCouplingMargin;
    couplings[i] = 0;
    gaps.head(count) = (values.array() - values[i]).abs();
    const double all = count < squares.size() ? variances[i] : 0;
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
    // That is below the root if the first order is the larger. From below, the root is bounded
    // above.
    const double alone = shift > 0 ? std::max(shift, second_order(couplings, gaps, shift)) : 0;
    errors.beyond_first_order[i] = std::max(alone, highest_other - values[i]);
    errors.values[i] = std::max(errors.values[i] + shift, highest_other - values[i]);
    // Within a cluster E chooses the vectors, and v'E v is as large as the shift.
    errors.residuals[i] = std::hypot(errors.residuals[i], shift);
    errors.long_residuals[i] = std::hypot(errors.long_residuals[i], shift);
  }
}

}  // namespace

PairErrors pair_errors(const ErrorSizes& sizes, const Eigen::Ref<const Vector>& values,
                       const ConstMatrixRef& vectors, const Vector& next_values) {
  const Estimate estimate(sizes, values, vectors, next_values);
  PairErrors errors = estimate.first_order();
  estimate.add_second_order(errors);
  return errors;
}

}  // namespace eigenpca
