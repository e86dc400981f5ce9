#include "passes/scatter.hpp"

#include <algorithm>
#include <cmath>

#include "base/tuning.hpp"
#include "input/reader.hpp"
#include "passes/outer_products.hpp"
#include "passes/sparse_products.hpp"

namespace eigenpca {
namespace {

// In roundoffs of float64, what the diagonal cannot show: the error within one block, which the
// tally shares, and that of centring, scaling and the eigensolver.
constexpr double kUnseenDoubleError = 32;
// In roundoffs of a coarse precision: the rounding of the cells themselves, and a single entry that
// is worse than the diagonal happens to be.
constexpr double kUnseenCoarseError = 4;

OuterProducts real_products(Oriented matrix, const Precision& precision, Team& team,
                            std::uint64_t seed) {
  if (!precision.is_coarse()) return outer_products<double>(matrix, team);
  const Vector factors = random_factors(matrix.width(), seed) * lift_for(matrix.rows);
  matrix.extra_factors = &factors;
  OuterProducts products = outer_products<float>(matrix, team);
  const Vector undo = factors.cwiseInverse();
  scale_symmetric(products.lower, undo);
  products.totals.sums.array() *= undo.array();
  products.totals.squares.array() *= undo.array().square();
  products.totals.peaks.array() *= undo.array();
  return products;
}

// Bytes made signed, y = x - offset, multiply exactly: with the integer kernels, or else in
// float32, whose 24 bits hold a block's sums. Moving the shift by whole numbers c is exact as well,
//   sum (y - c)(y - c)' = Y'Y - c s' - s c' + n c c',     s = sum y,
// so the shift ends on the whole number nearest to the mean.
OuterProducts integer_products(const Rows& rows, bool center, Centring& centring, Team& team) {
  const double offset = rows.type() == Type::uint8 ? 128 : 0;
  const auto n = static_cast<double>(rows.n_rows());
  centring.shift.high.setConstant(offset);
  OuterProducts products = ByteReader::can_read(rows)
                               ? byte_outer_products({rows, centring}, team)
                               : outer_products<float>({rows, centring}, team);
  const Vector s = products.totals.sums;
  const Vector c = center ? Vector((s / n).array().round()) : Vector(-centring.shift.high);
  const Vector moved = s - n * c;
  for (Index i = 0; i < rows.cols(); ++i) {
    products.lower.row(i).head(i + 1) -=
        (c[i] * moved.head(i + 1) + s[i] * c.head(i + 1)).transpose();
  }
  centring.shift.high += c;
  products.totals = {moved, products.lower.diagonal(), {}};
  return products;
}

OuterProducts trusted_products(const Rows& rows, bool center, const Precision& precision,
                               Centring& centring, Team& team, std::uint64_t seed) {
  if (precision == kInteger) return integer_products(rows, center, centring, team);
  centring = guess_centring(rows, center);
  if (rows.is_sparse()) {
    ColumnTotals totals = trusted_totals(rows, centring, center, team);
    if (sparse_scatter_cost(rows) < 1.0 * rows.n_rows() * rows.cols() * rows.cols()) {
      return {sparse_outer_products(rows, centring, team), std::move(totals)};
    }
  }
  for (int attempt = 0;; ++attempt) {
    OuterProducts products = real_products({rows, centring}, precision, team, seed);
    if (precision.is_coarse() && !products.lower.diagonal().allFinite()) return products;
    std::optional<Centring> better =
        better_centring(rows, centring, products.totals, center, attempt);
    if (!better) return products;
    centring = std::move(*better);
  }
}

}  // namespace

bool has_integer_products(const Rows& rows) {
  constexpr Index most_rows = Index{1} << 35;  // whose sums of squares are still whole in float64
  return size_of(rows.type()) == 1 && !rows.is_sparse() && !rows.is_weighted() &&
         rows.n_rows() <= most_rows;
}

double sparse_scatter_cost(const Rows& rows) {
  return 40 * rows.cells() * (rows.cells() / rows.n_rows() + 16);
}

Scatter::Scatter(Matrix products, const ColumnTotals& totals, const Precision& precision)
    : lower(std::move(products)),
      factors(Vector::Ones(lower.rows())),
      squares_(totals.squares),
      rounding_(lower.diagonal() - totals.squares),
      precision_(precision) {
  lower.diagonal() = squares_;
}

Scatter Scatter::about_mean(const Rows& rows, bool center, const Precision& precision, Team& team,
                            std::uint64_t seed) {
  Centring centring = Centring::identity(rows.cols());
  OuterProducts products = trusted_products(rows, center, precision, centring, team, seed);
  const ColumnTotals& totals = products.totals;
  Scatter scatter(std::move(products.lower), totals, precision);
  if (!scatter.is_finite()) return scatter;
  for (Index i = 0; center && i < rows.cols(); ++i) {
    scatter.lower.row(i).head(i + 1) -=
        totals.sums[i] / rows.total_weight() * totals.sums.head(i + 1).transpose();
  }
  scatter.moments = moments_from(rows, centring, totals, center);
  scatter.factors = std::move(centring.factor);
  return scatter;
}

Scatter Scatter::of(const Oriented& matrix, const Precision& precision, Team& team,
                    std::uint64_t seed) {
  OuterProducts products = real_products(matrix, precision, team, seed);
  return {std::move(products.lower), products.totals, precision};
}

void Scatter::rescale(const Vector& further) {
  scale_symmetric(lower, further);
  factors.array() *= further.array();
  squares_.array() = squares_.array() * further.array() * further.array();
  rounding_.array() = rounding_.array() * further.array() * further.array();
}

double Scatter::worst_error() const {
  if (precision_.is_coarse()) return HUGE_VAL;
  const double terms = static_cast<double>(kBlockDepth + tuning.blocks_per_carry);
  return (terms * precision_.roundoff + kUnseenDoubleError * kRoundoff<double>)*squares_.sum();
}

ErrorNorm Scatter::error(const Vector& further) const {
  const auto squares = squares_.array() * further.array() * further.array();
  const auto rounding = rounding_.array() * further.array() * further.array();
  const double unseen = kUnseenDoubleError * kRoundoff<double> * squares.sum();
  if (!precision_.is_coarse()) return {0, unseen + rounding.abs().sum()};

  // Entry (i, j) is off by about sqrt(e_i e_j), where no e_j is taken to be below the typical one.
  // The norm of such a matrix is twice that of its longest row (Bandeira and van Handel, 2016).
  // Small terms lost beside an outlier are not random; they show as a trace that does not cancel.
  const Eigen::ArrayXd relative =
      (squares_.array() > 0).select(rounding_.array() / squares_.array(), 0);
  const auto varying = static_cast<double>(std::max<Index>((squares_.array() > 0).count(), 1));
  const Eigen::ArrayXd e = rounding.abs().max(relative.abs().sum() / varying * squares);
  return {2 * std::sqrt(e.maxCoeff()) * std::sqrt(e.sum()) +
              kUnseenCoarseError * precision_.roundoff * squares.maxCoeff(),
          unseen + std::abs(rounding.sum())};
}

}  // namespace eigenpca
