// Varimax and promax as R's stats package has them, but run until they have converged. Loadings are
// k x d here, so a rotation T turns L into T'L.
#include "eigenpca/rotation.hpp"

#include <Eigen/Jacobi>
#include <Eigen/LU>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "api/build_model.hpp"
#include "linalg/packed.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

// Varimax's steps end once one gains less than this fraction, and its sweeps once no turn reaches
// this angle; or after so many.
constexpr double kLeastStepGain = 1e-14;
constexpr int kMostSteps = 1000;
constexpr double kLeastAngle = 1e-6;
constexpr int kMostSweeps = 100;
// A slope of the criterion under this, for each feature, is rounding.
constexpr double kFlat = 1e-12;
// A feature whose loadings have less than this share of its variance has only rounding errors
// there.
constexpr double kLeastCommunality = 1e-20;

using Square = Eigen::MatrixXd;

// Kaiser's normalisation: each feature's loadings at unit length, without the features that have
// none.
Matrix normalised(const Matrix& loadings, const Vector& feature_variance) {
  const Vector lengths = loadings.colwise().stableNorm();
  std::vector<Index> loaded;
  for (Index j = 0; j < lengths.size(); ++j) {
    if (feature_variance[j] > 0 && lengths[j] > std::sqrt(kLeastCommunality * feature_variance[j]))
      loaded.push_back(j);
  }
  return loadings(Eigen::seqN(0, loadings.rows()), loaded) *
         Vector(lengths(loaded)).cwiseInverse().asDiagonal();
}

// The criterion is the variance of each component's squared loadings, summed. As in R, each step
// takes the orthogonal matrix nearest to its gradient G: with G = U S W', that is U W'.
Square climb_by_gradient(const Matrix& loadings, Team& team) {
  Square turn = Square::Identity(loadings.rows(), loadings.rows());
  double before = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    Matrix slopes = multiply(Matrix(turn.transpose()), loadings, team);
    for (auto row : slopes.rowwise())
      row.array() *= row.array().square() - row.squaredNorm() / row.size();
    const Matrix gradient = multiply_transposed(loadings, slopes, team);
    const Pairs singular = right_singular_pairs(gradient, 1);
    const double now = singular.values.sum();
    if (now <= kFlat * loadings.cols()) break;
    Matrix left = multiply_transposed(singular.vectors, gradient, team);
    orthonormalise_rows(left, 1);
    turn = multiply(Matrix(left.transpose()), singular.vectors, team);
    if (now < before * (1 + kLeastStepGain)) break;
    before = now;
  }
  return turn;
}

// The best turn of two components in their own plane (Kaiser, 1958); 0 if all are as good.
double best_angle(const Eigen::Ref<const Eigen::RowVectorXd>& x,
                  const Eigen::Ref<const Eigen::RowVectorXd>& y) {
  Eigen::Array4d sums = Eigen::Array4d::Zero();
  for (Index j = 0; j < x.size(); ++j) {
    const double u = x[j] * x[j] - y[j] * y[j];
    const double v = 2 * x[j] * y[j];
    sums += Eigen::Array4d(u, v, u * u - v * v, 2 * u * v);
  }
  const auto count = static_cast<double>(x.size());
  const double sine = sums[3] - 2 * sums[0] * sums[1] / count;
  const double cosine = sums[2] - (sums[0] * sums[0] - sums[1] * sums[1]) / count;
  return std::hypot(sine, cosine) > kFlat * count ? std::atan2(sine, cosine) / 4 : 0;
}

// Those steps may swing to and fro, or never leave a stationary point, such as the minimum that two
// standardised features start at. Turns in each plane finish the climb, and can only gain.
Square varimax(const Matrix& loadings, Team& team) {
  Square turn = climb_by_gradient(loadings, team);
  Matrix turned = multiply(Matrix(turn.transpose()), loadings, team);
  bool has_moved = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_moved, false); ++sweep) {
    for (Index i = 0; i < turned.rows(); ++i) {
      for (Index j = 0; j < i; ++j) {
        const double angle = best_angle(turned.row(i), turned.row(j));
        if (std::abs(angle) < kLeastAngle) continue;
        const Eigen::JacobiRotation<double> plane(std::cos(angle), std::sin(angle));
        turned.applyOnTheLeft(i, j, plane);
        turn.applyOnTheRight(i, j, plane.transpose());
        has_moved = true;
      }
    }
  }
  return turn;
}

// The T for which T'L is nearest to L's entries to the fourth power, their signs kept; and then
// stretched so that the scores have unit variance, which makes up for the scale of each target.
Square promax(const Matrix& loadings) {
  const Square columns = loadings.transpose();
  const Square units =
      columns * columns.cwiseAbs().colwise().maxCoeff().cwiseInverse().asDiagonal();
  const Square turn =
      columns.householderQr().solve(Square(units.array() * units.array().abs().cube()));
  const Eigen::PartialPivLU<Square> factor(turn);
  const Square stretched = turn * factor.inverse().rowwise().stableNorm().asDiagonal();
  if (!stretched.allFinite())
    throw std::runtime_error("promax merges two of these components; rotate fewer, or use varimax");
  return stretched;
}

std::vector<double> cells_of(const Matrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

void check_rank(const ModelState& model) {
  const auto null = std::find(model.null.begin(), model.null.end(), true);
  if (null == model.null.end()) return;
  const auto rank = std::to_string(null - model.null.begin());
  throw std::invalid_argument(
      null == model.null.begin()
          ? "the rows do not vary, so there is nothing to rotate"
          : "only " + rank + " of the components are more than rounding noise; rotate truncate(" +
                rank + ")");
}

// A model that projects onto mixing * (the whitened components), and serves for nothing else. Each
// of its variances is the least one, which keeps its "components" near 1 in any unit.
Model scorer_for(const ModelState& model, const Matrix& mixing, Team& team) {
  ModelData data = model;  // NOLINT(*-slicing): the rest is made anew
  data.origin.whiten = true;
  data.variance.setConstant(model.variance.minCoeff());
  const Vector shrinking = model.whitening * std::sqrt(data.variance[0]);
  data.components = multiply(Matrix(mixing * shrinking.asDiagonal()), model.components, team);
  return Model(std::make_shared<const ModelState>(std::move(data)));
}

}  // namespace

Rotation::Rotation(Model model, RotationMethod method)
    : model_(std::move(model)), method_(method), scorer_(model_) {
  check_rank(model_.state());
  Team team(thread_count(0));
  const Matrix given = model_.loadings();
  Square turn = Square::Identity(count(), count());
  if (count() > 1) turn = varimax(normalised(given, model_.feature_variance()), team);
  if (count() > 1 && method == RotationMethod::promax)
    turn *= promax(multiply(Matrix(turn.transpose()), given, team));

  const Matrix turned = multiply(Matrix(turn.transpose()), given, team);
  const Vector variance = turned.rowwise().squaredNorm();
  std::vector<Index> order(count());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return variance[a] > variance[b]; });
  Matrix loadings = turned(order, Eigen::seqN(0, turned.cols()));
  const Vector signs = fix_signs(loadings);
  const Square final_turn = turn(Eigen::seqN(0, count()), order) * signs.asDiagonal();
  const Matrix inverse = final_turn.partialPivLu().inverse();
  loadings_ = cells_of(loadings);
  variance_ = cells_of(variance(order));
  correlations_ = cells_of(inverse * inverse.transpose());
  scorer_ = scorer_for(model_.state(), inverse, team);
}

void Rotation::project(const Input& X, const Output& Z, int threads,
                       const Progress& progress) const {
  scorer_.project(X, Z, threads, progress);
}

Rotation Model::rotate(RotationMethod method) const { return {*this, method}; }

}  // namespace eigenpca
