#include "passes/scatter.hpp"

#include <algorithm>
#include <cmath>

#include "input/line_reader.hpp"
#include "linalg/triangle.hpp"
#include "passes/half_dense.hpp"
#include "passes/sparse_scatter.hpp"
#include "passes/whole_numbers.hpp"

namespace eigenpca {
namespace {

// In flops of the product kernel: one product of two entries, and one entry besides.
constexpr double kSparseProductCost = 80;
constexpr double kSparseEntryCost = 640;
// AA' takes its products a strip at a time, and its common columns' in a quicker way.
constexpr double kGramProductCost = 45;
// A'A's totals are reached at random, and past this width lie outside the second-level cache.
constexpr Index kWidestCached = 512;
constexpr double kUncachedProductCost = 140;
// Some columns hold far more entries than others, which multiplies the products of AA' by about
// this.
constexpr double kColumnSkew = 3;

// Sets the centring that they were taken with.
OuterProducts trusted_products(const Rows& rows, bool center, Precision precision,
                               Centring& centring, Team& team, std::uint64_t seed) {
  centring = guess_centring(rows, center);
  if (has_sparse_scatter(rows, false, precision)) {
    ColumnTotals totals = trusted_totals(rows, centring, center, team);
    return {sparse_outer_products(rows, centring, team), std::move(totals)};
  }
  // No sample shows the chunks' far columns, and this pass costs far less than the next.
  if (center && rows.is_sparse() && rows.chunked() != nullptr) {
    centring = better_centring(rows, centring, column_totals(rows, centring, team), true, 0)
                   .value_or(centring);
  }
  if (precision == kInteger) {
    Centring whole = whole_centring(rows, center, centring.shift);
    OuterProducts products = outer_products({rows, whole}, kInteger, team);
    if ((center && recentre_exactly(products, whole, rows.total_weight())) ||
        !better_centring(rows, whole, products.totals, center, 0)) {
      centring = std::move(whole);
      return products;
    }
    // Only the guess is sure to give a constant column exact zeros.
    precision = kFloat64;
  }
  for (int attempt = 0;; ++attempt) {
    OuterProducts products = dithered_products({rows, centring}, precision, team, seed);
    if (precision.is_coarse() && !products.lower.diagonal().allFinite()) return products;
    std::optional<Centring> better =
        better_centring(rows, centring, products.totals, center, attempt);
    if (!better) return products;
    centring = std::move(*better);
  }
}

// What the products were really taken in.
Precision precision_of(const OuterProducts& products, const Precision& asked) {
  return products.has_used_float64 ? kFloat64 : asked;
}

// Centring A's columns takes the direction of the root weights r out of AA', whatever shift its
// rows had:   AA' = P G P,   P = I - r r' / r'r.
void centre_gram(Matrix& lower, const Vector& roots) {
  const Vector r = roots.stableNormalized();
  Vector g = times_symmetric(r.transpose(), lower).transpose();
  g -= g.dot(r) / 2 * r;
  for (Index i = 0; i < r.size(); ++i) {
    lower.row(i).head(i + 1) -= (r[i] * g.head(i + 1) + g[i] * r.head(i + 1)).transpose();
  }
}

}  // namespace

OuterProducts dithered_products(Oriented matrix, const Precision& precision, Team& team,
                                std::uint64_t seed) {
  if (!precision.is_coarse()) return outer_products(matrix, precision, team);
  const Vector factors = random_factors(matrix.width(), seed) * lift_for(matrix.rows);
  matrix.extra_factors = &factors;
  OuterProducts products = outer_products(matrix, precision, team);
  const Vector undo = factors.cwiseInverse();
  const Eigen::ArrayXd squared = undo.array().square();
  scale_symmetric(products.lower, undo, team);
  ColumnTotals& totals = products.totals;
  totals.sums.array() *= undo.array();
  totals.peaks.array() *= undo.array();
  totals.squares.array() *= squared;
  totals.block_squares.array() *= squared;
  if (CellVariances& variances = products.cell_variances; variances.greatest.size() > 0) {
    variances.greatest.array() *= squared;
    variances.squares.array() *= squared.square();
    variances.faint.array() *= squared;
  }
  return products;
}

double sparse_scatter_cost(const Rows& rows, bool transposed) {
  const double per_line =
      transposed ? std::min<double>(kColumnSkew * rows.cells() / rows.cols(), rows.n_rows())
                 : rows.cells() / rows.n_rows();
  const double product = transposed                     ? kGramProductCost
                         : rows.cols() <= kWidestCached ? kSparseProductCost
                                                        : kUncachedProductCost;
  return rows.cells() * (product * per_line / 2 + kSparseEntryCost);
}

bool has_sparse_scatter(const Rows& rows, bool transposed, const Precision& precision) {
  const double width = transposed ? rows.n_rows() : rows.cols();
  const double half_dense = transposed ? HUGE_VAL : half_dense_cost(rows, precision);
  return rows.is_sparse() && sparse_scatter_cost(rows, transposed) <
                                 std::min(half_dense, width * rows.n_rows() * rows.cols());
}

Scatter::Scatter(OuterProducts& products, const Precision& precision)
    : error(products, precision_of(products, precision)),
      lower(std::move(products.lower)),
      factors(Vector::Ones(lower.rows())) {
  lower.diagonal() = error.squares();
}

Scatter Scatter::about_mean(const Rows& rows, bool center, const Precision& precision, Team& team,
                            std::uint64_t seed) {
  Centring centring;
  OuterProducts products = trusted_products(rows, center, precision, centring, team, seed);
  const ColumnTotals& totals = products.totals;
  Scatter scatter(products, precision);
  if (!scatter.is_finite()) return scatter;
  if (center)
    add_outer_product(scatter.lower, -totals.sums / rows.total_weight(), totals.sums, team);
  if (center && precision.is_coarse())
    scatter.error.centre(totals.sums / std::sqrt(rows.total_weight()));
  scatter.moments = moments_from(rows, centring, totals, center);
  scatter.factors = std::move(centring.factor);
  return scatter;
}

// Whole numbers stay whole, and zeros stay zeros, only if they are centred afterwards.
Scatter Scatter::gram(const Rows& rows, const Centring& centring, bool center, double trace,
                      const Precision& precision, Team& team) {
  const bool is_whole = precision == kInteger && are_tame<double>(centring.factor);
  if (!is_whole && !has_sparse_scatter(rows, true, precision)) {
    const Precision& real = precision == kInteger ? kFloat64 : precision;
    OuterProducts products = dithered_products({rows, centring, true}, real, team, 0);
    return {products, real};
  }
  Vector roots = Vector::Ones(rows.n_rows());
  if (rows.is_weighted()) rows.root_weights({0, rows.n_rows()}, roots.data());
  OuterProducts products;
  if (is_whole) {
    Centring whole = whole_centring(rows, center, centring.shift);
    const double cancelled =
        (centring.shift - whole.shift).cwiseProduct(centring.factor).squaredNorm();
    if (rows.total_weight() * cancelled > kMostCancellation * trace) {
      whole.shift.high = centring.shift.rounded().array().round();
    }
    products = outer_products({rows, whole, true, nullptr, true}, kInteger, team);
  } else {
    products = sparse_gram(rows, centring, team);
  }
  Scatter scatter(products, precision);
  if (is_whole) scatter.rescale(centring.factor[0] * roots, team);
  if (center) centre_gram(scatter.lower, roots);
  return scatter;
}

void Scatter::rescale(const Vector& further, Team& team) {
  scale_symmetric(lower, further, team);
  factors.array() *= further.array();
  error.rescale(further);
}

}  // namespace eigenpca
