#include "stream/sum_of_squares.hpp"

#include <algorithm>
#include <cmath>

#include "input/checks.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/triangle.hpp"
#include "stream/value_bounds.hpp"

namespace eigenpca {
namespace {

// A certificate is sought for this many times the present bound first, so that few are needed.
constexpr double kHeadroom = 3;
constexpr double kLeastUsefulHeadroom = 1.15;
// The least that is sought. It is enough for a long run of additions in float64.
constexpr double kLeastHeadroom = 1.001;
// In rtol: the most that D' may be of S's diagonal. A residual is within the root of the product of
// D over that diagonal and D over S, and so within rtol.
constexpr double kMostOfDiagonal = 0.25;
// In roundoffs, D' for a float32 scatter of n x d rows comes to about the first of these, and
// the second times sqrt(d / n).
constexpr double kFloat32Roundoffs = 3;
constexpr double kFloat32RoundoffsIfSquare = 35;
// The least eigenvalue of correlations that have not been seen is hoped to be this.
constexpr double kHopedLeastValue = 0.1;
// Rows are rounded to 16 bits if that is expected to take no more than this of the allowance.
constexpr double kMostExpected = 0.95;

bool is_within_diagonal(const Matrix& scatter, const Vector& bound, double rtol) {
  return (bound.array() <= kMostOfDiagonal * rtol * scatter.diagonal().array()).all();
}

// The greatest D that the K-th eigenvalue allows, with and without scaling. Half goes to the
// negative eigenvalues that are cut off when a root is taken.
Vector allowed_for_components(const Matrix& scatter, const Accuracy& accuracy, bool quickly,
                              Team& team) {
  const Eigen::ArrayX<bool> varying = scatter.diagonal().array() > 0;
  const Index count = std::clamp<Index>(varying.count(), 1, accuracy.max_components.value());
  Correlation<double> correlation(scatter, team);
  correlation.lower.diagonal() = varying.cast<double>();
  const double scaled = leading_values(correlation.lower, count, quickly, team)[count - 1];
  const double plain = leading_values(scatter, count, quickly, team)[count - 1];
  return accuracy.rtol / 2 * (scaled * scatter.diagonal()).cwiseMin(plain);
}

struct Certificate {
  Vector allowed;
  bool is_relative;
};

// Room for D' to grow spares later certificates, but too much of it fails. So the room sought is
// halfway, by ratio, to the least share of the diagonal that has been `refused`.
std::optional<Vector> allowed_relatively(const Matrix& scatter, const Vector& bound, double rtol,
                                         double& refused, Team& team) {
  const auto diagonal = scatter.diagonal().array();
  const double share = (diagonal > 0).select(bound.array() / diagonal, 0).maxCoeff();
  if (!is_within_diagonal(scatter, bound, rtol)) return std::nullopt;
  while (true) {
    double headroom =
        std::min({kHeadroom, std::sqrt(refused / share), kMostOfDiagonal * rtol / share});
    if (!(share > 0 && headroom >= kLeastUsefulHeadroom)) headroom = kLeastHeadroom;
    if (exceeds(scatter, headroom / rtol * bound, team)) {
      if (headroom * share >= refused) refused = HUGE_VAL;  // the rows have changed
      return headroom * bound;
    }
    if (headroom == kLeastHeadroom) return std::nullopt;
    refused = headroom * share;
  }
}

std::optional<Certificate> certify(const Matrix& scatter, const ErrorBound& error,
                                   const Accuracy& accuracy, double& refused, Team& team) {
  if (!(scatter.diagonal().array() <= kGreatestSquare).all()) return std::nullopt;
  const auto for_components = [&](bool quickly) -> std::optional<Certificate> {
    Vector allowed = allowed_for_components(scatter, accuracy, quickly, team);
    if (!(error.total().array() <= allowed.array()).all()) return std::nullopt;
    return Certificate{std::move(allowed), false};
  };
  // Float32's errors leave the relative bound little headroom, and the other a great deal.
  const bool has_quick =
      are_quick(accuracy.max_components.value_or(scatter.rows()), scatter.rows());
  const bool goes_first = has_quick && !error.random.isZero(0);
  if (auto certificate = goes_first ? for_components(true) : std::nullopt) return certificate;
  if (auto allowed =
          allowed_relatively(scatter, error.with_random_halved(), accuracy.rtol, refused, team))
    return Certificate{std::move(*allowed), true};
  if (auto certificate = has_quick && !goes_first ? for_components(true) : std::nullopt)
    return certificate;
  return accuracy.max_components ? for_components(false) : std::nullopt;
}

// The norm of the errors under D, and of the negative eigenvalues that a root would cut off. That
// takes them from the correlations, where the worst column's share of D counts for all.
double norm_with_cut(const Matrix& scatter, const Vector& bound) {
  const auto diagonal = scatter.diagonal().array();
  return 2 * (diagonal > 0).select(bound.array() / diagonal, 0).maxCoeff() * diagonal.maxCoeff();
}

// Entries that are each rounded once make a matrix of about this norm, relative to the diagonal.
double one_rounding(Index size) { return kRoundoff<double> * std::sqrt(1.0 * size); }

}  // namespace

void ErrorBound::add(const ErrorBound& other, bool is_independent) {
  random = random.binaryExpr(
      other.random, [&](double a, double b) { return is_independent ? std::hypot(a, b) : a + b; });
  systematic += other.systematic;
}

std::optional<Addend> Addend::of(Scatter scatter) {
  const auto squares = scatter.error.squares().array();
  if (!scatter.is_finite() || (scatter.factors.array() != 1).any() ||
      !(squares == 0 || (squares > kLeastSquare && squares < kGreatestSquare)).all()) {
    return std::nullopt;
  }
  RoundingError unit_error = scatter.error;
  unit_error.rescale((squares > 0).select(squares.rsqrt(), 0));
  const ErrorNorm relative = unit_error.norm();
  return Addend{std::move(scatter.lower),
                {relative.random * squares, relative.systematic * squares}};
}

bool Addend::add_row(const Vector& row, Team& team) {
  const Eigen::ArrayXd squares = row.array().square();
  if (!(row.array() == 0 || (squares > kLeastSquare && squares < kGreatestSquare)).all())
    return false;
  add_outer_product(lower, row, row, team);
  error.systematic += 4 * one_rounding(row.size()) * lower.diagonal();
  return true;
}

bool SumOfSquares::try_add(Addend addend, const Accuracy& accuracy, Team& team) {
  ErrorBound sum = form == Form::normal ? error : addend.error;
  if (form == Form::normal) {
    sum.add(addend.error, addend.is_independent);
    sum.systematic += one_rounding(lower.rows()) / 2 * (lower.diagonal() + addend.lower.diagonal());
    add_lower(addend.lower, lower, team);
  }
  addend.rounded.add(rounded);
  if (!try_sealed_bound(addend.lower, sum, addend.rounded, accuracy, team) &&
      !(addend.rounded.empty() && try_diagonal_bound(addend.lower, sum, accuracy, team))) {
    return false;
  }
  rounded = std::move(addend.rounded);
  form = Form::normal;
  lower = std::move(addend.lower);
  error = std::move(sum);
  return true;
}

bool SumOfSquares::try_diagonal_bound(const Matrix& scatter, const ErrorBound& sum,
                                      const Accuracy& accuracy, Team& team) {
  const Vector bound = is_relative ? sum.with_random_halved() : sum.total();
  Vector room = allowed;
  if (!is_relative && room.size() > 0) {
    // Once the columns are scaled, the K-th eigenvalue falls by no more than any of them has grown.
    const auto before = lower.diagonal().array();
    const Eigen::ArrayXd growth = (before > 0).select(scatter.diagonal().array() / before, 1);
    room.array() *= growth / growth.maxCoeff();
  }
  if (room.size() == 0 || !(bound.array() <= room.array()).all()) {
    std::optional<Certificate> certificate = certify(scatter, sum, accuracy, refused_share, team);
    if (!certificate) return false;
    room = std::move(certificate->allowed);
    is_relative = certificate->is_relative;
  }
  allowed = std::move(room);
  return true;
}

// Float64 sums are left to the relative bound, which lasts longer.
bool SumOfSquares::try_sealed_bound(const Matrix& scatter, const ErrorBound& sum,
                                    const RoundedRows& all, const Accuracy& accuracy, Team& team) {
  if (!accuracy.is_sealed || sum.random.isZero(0) ||
      !are_quick(accuracy.max_components.value_or(scatter.rows()), scatter.rows()) ||
      !(scatter.diagonal().array() <= kGreatestSquare).all()) {
    return false;
  }
  const double others = norm_with_cut(scatter, sum.total());
  const auto holds = [&](const ValueFloors& values) {
    return others <= accuracy.rtol * values.last &&
           (all.empty() || all.allowances(values, scatter.trace(), others, accuracy.rtol) <= 1);
  };
  if (!holds(leading)) {
    const Index count = accuracy.max_components.value();
    const Vector values = leading_values(scatter, count + 1, true, team);
    const ValueFloors found{values[0], values[count - 1], values[count],
                            (values.head(count).array() - values[count - 1]).sum()};
    if (!holds(found)) return false;
    leading = found;
    trace_of_leading = scatter.trace();
  }
  is_relative = false;
  allowed = {};
  return true;
}

bool SumOfSquares::has_room_for(RoundedRows more, double growth, const Accuracy& accuracy) const {
  if (trace_of_leading == 0) return false;
  if (!rounded.empty()) more.variances = rounded.variances;
  more.add(rounded);
  const double trace = growth * lower.trace();
  return more.allowances(leading.times(trace / trace_of_leading), trace,
                         growth * norm_with_cut(lower, error.total()),
                         accuracy.rtol) <= kMostExpected;
}

bool SumOfSquares::has_room_for_float32(Index rows, Index cols, double share,
                                        const Accuracy& accuracy, Team& team) const {
  if (accuracy.max_components) return true;
  const double least =
      kRoundoff<float> / accuracy.rtol *
      (kFloat32Roundoffs + kFloat32RoundoffsIfSquare * std::sqrt(1.0 * cols / rows));
  if (form == Form::empty) return least <= kHopedLeastValue;
  // Until the rows have doubled, such errors add up in squares.
  return exceeds(lower, least * std::sqrt(share / 2) * lower.diagonal(), team);
}

void SumOfSquares::take_root_form(Index size, const Accuracy& accuracy, Team& team) {
  is_relative = holds_relatively(accuracy, team);
  if (form == Form::empty) error = {Vector::Zero(size), Vector::Zero(size)};
  if (form == Form::normal) {
    Eigen::MatrixXd rows = root(team);
    triangles.add_rows(rows, team.size());
  }
  form = Form::root;
  lower = {};
  allowed = {};
}

// A column's length must be within range too, or the triangles could not be joined.
void SumOfSquares::require_finite() const {
  Vector lengths = Vector::Zero(error.random.size());
  for (const TriangleSum::Term& term : triangles.terms()) {
    if (!term.triangle.allFinite()) refuse_range();
    lengths += term.triangle.cwiseAbs().colwise().maxCoeff().transpose();
  }
  if (!lengths.allFinite() || !error.total().allFinite()) refuse_range();
}

void SumOfSquares::add_root(Eigen::MatrixXd rows, const Accuracy& accuracy, Team& team) {
  take_root_form(rows.cols(), accuracy, team);
  triangles.add_rows(rows, team.size());
  require_finite();
}

void SumOfSquares::add_as_root(const SumOfSquares& other, const Accuracy& accuracy, Team& team) {
  take_root_form(other.error.random.size(), accuracy, team);
  if (other.form == Form::root) {
    triangles.add(other.triangles, team.size());
  } else {
    Eigen::MatrixXd rows = other.root(team);
    triangles.add_rows(rows, team.size());
  }
  // The two may hold the same rows, so their errors are not taken to be independent.
  error.add(other.error, false);
  is_relative = is_relative && other.holds_relatively(accuracy, team);
  require_finite();
}

void SumOfSquares::try_normal_form(const Accuracy& accuracy, Team& team) {
  const Matrix triangle = root(team);
  const Input input(triangle);
  const Rows rows(input, {}, team);
  std::optional<Addend> addend = Addend::of(Scatter::about_mean(rows, false, kFloat64, team));
  if (!addend) return;
  addend->error.add(error, false);
  addend->rounded = rounded;
  SumOfSquares normal;
  if (normal.try_add(std::move(*addend), accuracy, team)) *this = std::move(normal);
}

bool SumOfSquares::holds_relatively(const Accuracy& accuracy, Team& team) const {
  if (is_relative || form != Form::normal || !rounded.empty()) return is_relative;
  const Vector bound = error.with_random_halved();
  return is_within_diagonal(lower, bound, accuracy.rtol) &&
         exceeds(lower, bound / accuracy.rtol, team, false);
}

Matrix SumOfSquares::root(Team& team) const {
  if (form == Form::empty) return {};
  if (form == Form::root) return triangles.total(team.size());
  Correlation<double> correlation(lower, team);
  if (cholesky(correlation.lower, team)) {
    Matrix& factor = correlation.lower;
    for (Index i = 0; i < factor.rows(); ++i) {
      factor.row(i).head(i + 1) *= correlation.norms[i];
      factor.row(i).tail(factor.cols() - i - 1).setZero();
    }
    factor.transposeInPlace();
    return std::move(factor);
  }
  const SymmetricEigen eigen(Correlation<double>(lower, team).lower, team);
  return eigen.values().cwiseMax(0).cwiseSqrt().asDiagonal() * eigen.vectors(lower.rows()) *
         correlation.norms.asDiagonal();
}

}  // namespace eigenpca
