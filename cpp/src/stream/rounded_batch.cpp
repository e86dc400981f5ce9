// With M the rows less the stream's mean, o = M'1 / sqrt(w) and c their share, they add M'M - c o
// o'. The products are of M + R, but o is of M itself. So they give what the rows M + R would add,
// and c (o r' + r o' + r r') besides, where r = R'1 / sqrt(w) is like one row of R.
#include "stream/rounded_batch.hpp"

#include <cmath>

#include "linalg/triangle.hpp"
#include "stream/batch_check.hpp"

namespace eigenpca {
namespace {

// The most that rounding adds to a cell in any block, as a rule, in its column's deviations.
constexpr double kUsualRounding = 8.5e-5;

}  // namespace

RoundedRows expected_rounding(const Matrix& lower, Index n_before, Index n_rows) {
  const Vector variances = lower.diagonal() / n_before;
  return {n_rows, n_rows * variances.sum(), kUsualRounding * kUsualRounding * variances};
}

std::optional<RoundedBatch> rounded_batch(const Rows& rows, const Shift& mean, double share,
                                          std::uint64_t seed, Team& team) {
  const Centring centring{mean, Vector::Ones(rows.cols()), {}};
  OuterProducts products = dithered_products({rows, centring}, kInt16, team, seed);
  const Vector diagonal = products.lower.diagonal();
  const Vector& squares = products.totals.squares;
  const Vector offset = products.totals.sums / std::sqrt(rows.total_weight());
  Scatter scatter(products, kInt16);
  RoundingError error = scatter.error;
  std::optional<Addend> addend = Addend::of(std::move(scatter));
  if (!addend || !matches_rows(*addend, rows, centring, team)) return std::nullopt;

  // An exact diagonal would not be that of any rows, which the bound needs.
  addend->lower.diagonal() = diagonal;
  add_outer_product(addend->lower, -share * offset, offset, team);
  addend->rounded = {rows.counted(), squares.sum(), error.cell_variances()};

  const Vector to_unit = (squares.array() > 0).select(squares.array().rsqrt(), 0);
  error.rescale(to_unit);
  const Vector& variances = error.cell_variances();
  const double r = std::sqrt(variances.sum()) + kDeviations * std::sqrt(variances.maxCoeff());
  const ErrorNorm sums = error.norm_of_sums();
  addend->error = {(sums.random + share * r * offset.cwiseProduct(to_unit).norm()) * squares,
                   (sums.systematic + share * r * r) * squares};

  RoundedBatch batch{std::move(*addend), mean};
  for (Index j = 0; j < rows.cols(); ++j)
    batch.mean.move(j, products.totals.sums[j] / rows.total_weight());
  return batch;
}

}  // namespace eigenpca
