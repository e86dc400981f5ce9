#include "passes/whole_numbers.hpp"

#include <algorithm>
#include <cmath>

#include "base/tuning.hpp"

namespace eigenpca {
namespace {

constexpr Index kSampleRows = 8;
// A block's squares fit in 32 bits up to a root mean square of 2048, and a sample's is unsure.
constexpr double kGreatestDeviation = 1800;
constexpr double kGreatestCell = 0x1p22;
constexpr double kGreatestWeight = 64;
// Up to this, sums of whole numbers stay exact while their shift is moved.
constexpr double kGreatestExactSum = 0x1p50;

Matrix sample_of(const Rows& rows) {
  Matrix sample(std::min(kSampleRows, rows.n_rows()), rows.cols());
  for (Index i = 0; i < sample.rows(); ++i) {
    rows.read_row(stretch(i, sample.rows(), rows.n_rows()).first, {0, rows.cols()}, &sample(i, 0));
  }
  return sample;
}

bool is_always_exact(const Rows& rows, bool transposed) {
  return size_of(rows.type()) == 1 && (transposed || !rows.is_weighted());
}

}  // namespace

bool has_integer_products(const Rows& rows, bool center, bool transposed) {
  if (rows.is_sparse()) return false;
  if (is_always_exact(rows, transposed)) return true;
  const Index width = transposed ? rows.n_rows() : rows.cols();
  const double weight = transposed ? 1 : rows.greatest_weight();
  if (!kernels::has_integer_kernels() || width < tuning.least_integer_width ||
      rows.cells() * width < tuning.least_float32_flops ||
      (is_short(rows.type()) && !is_integer(rows.type())) || is_long_float(rows.type()) ||
      weight > kGreatestWeight || !(transposed || rows.has_whole_weights())) {
    return false;
  }
  if (rows.sample() == nullptr) return false;
  const Rows& at_hand = *rows.sample();
  // The first row settles it for most floats.
  Vector first(std::min(at_hand.cols(), kernels::kPanelMultiple));
  const Window window = at_hand.source().window({0, 1}, {0, first.size()});
  read_row(window.cells, 0, {0, first.size()}, first.data());
  if (!is_plain(*window.cells.dense()) || first != first.array().round().matrix()) return false;

  Matrix sample = sample_of(at_hand);
  if (!(sample.array().abs() <= kGreatestCell && sample.array() == sample.array().round()).all())
    return false;
  if (center) sample.rowwise() -= sample.colwise().mean().eval();
  const double squares = transposed ? sample.rowwise().squaredNorm().maxCoeff() / sample.cols()
                                    : sample.colwise().squaredNorm().maxCoeff() / sample.rows();
  return std::sqrt(squares * weight) <= kGreatestDeviation;
}

Centring whole_centring(const Rows& rows, bool center, const Shift& mean) {
  Centring centring = Centring::identity(rows.cols());
  if (!center) return centring;
  const Matrix sample =
      rows.sample() != nullptr ? sample_of(*rows.sample()) : Matrix(mean.rounded());
  const double least = sample.minCoeff();
  const double greatest = sample.maxCoeff();
  const bool has_signed_quads = kernels::active_set().integers.quads == kernels::Quads::bytes;
  if (has_signed_quads ? least >= -128 && greatest <= 127 && rows.type() != Type::uint8
                       : least >= 0 && greatest <= 15) {
    return centring;
  }
  if (has_signed_quads && least >= 0 && greatest <= 255) {
    centring.shift.high.setConstant(128);
  } else {
    centring.shift.high = mean.rounded().array().round();
  }
  return centring;
}

// Moving the shift by whole numbers c is exact:
//   sum w (y - c)(y - c)' = Y'W Y - c s' - s c' + sum(w) c c',     s = sum w y.
bool recentre_exactly(OuterProducts& products, Centring& centring, double weight) {
  if (products.has_used_float64 || products.totals.squares.maxCoeff() > kGreatestExactSum)
    return false;
  const Vector s = products.totals.sums;
  const Vector c = (s / weight).array().round();
  const Vector moved = s - weight * c;
  for (Index i = 0; i < s.size(); ++i) {
    products.lower.row(i).head(i + 1) -=
        (c[i] * moved.head(i + 1) + s[i] * c.head(i + 1)).transpose();
  }
  centring.shift.high += c;
  products.totals.sums = moved;
  products.totals.squares = products.lower.diagonal();
  return true;
}

}  // namespace eigenpca
