// Varimax and promax, by the iteration, the stopping rule and the power that R's stats package has,
// so that their numbers agree. Loadings are k x d here, so a rotation T turns L into T'L.
#include "eigenpca/rotation.hpp"

#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "api/build_model.hpp"
#include "linalg/packed.hpp"
#include "model/checks.hpp"
#include "model/output.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

// Varimax ends once a step gains less than this fraction, or after so many.
constexpr double kLeastGain = 1e-5;
constexpr int kMostSteps = 1000;
// A feature whose loadings have less than this share of its variance has only rounding errors
// there.
constexpr double kLeastCommunality = 1e-20;
constexpr Index kBlockRows = 256;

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

// The criterion is the variance of each component's squared loadings, summed. Each step takes the
// orthogonal matrix nearest to its gradient.
Square varimax(const Matrix& loadings, Team& team) {
  Square turn = Square::Identity(loadings.rows(), loadings.rows());
  double before = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    Matrix slopes = multiply(Matrix(turn.transpose()), loadings, team);
    for (auto row : slopes.rowwise())
      row.array() *= row.array().square() - row.squaredNorm() / row.size();
    const Eigen::JacobiSVD<Square, Eigen::NoQRPreconditioner> svd(
        multiply_transposed(loadings, slopes, team), Eigen::ComputeFullU | Eigen::ComputeFullV);
    const double now = svd.singularValues().sum();
    // A gradient that is only rounding points anywhere.
    if (now <= kContractFloor * loadings.cols()) break;
    turn = svd.matrixU() * svd.matrixV().transpose();
    if (now < before * (1 + kLeastGain)) break;
    before = now;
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

Model whitened(const Model& model) {
  const ModelState& state = model.state();
  if (const auto null = std::find(state.null.begin(), state.null.end(), true);
      null != state.null.end()) {
    const auto rank = std::to_string(null - state.null.begin());
    throw std::invalid_argument(
        null == state.null.begin()
            ? "the rows do not vary, so there is nothing to rotate"
            : "only " + rank + " of the components are more than rounding noise; rotate truncate(" +
                  rank + ")");
  }
  if (model.whiten()) return model;
  ModelData data = state;  // NOLINT(*-slicing): the rest is made anew
  data.origin.whiten = true;
  return Model(std::make_shared<const ModelState>(std::move(data)));
}

}  // namespace

Rotation::Rotation(Model model, RotationMethod method)
    : model_(std::move(model)), method_(method), whitened_(whitened(model_)) {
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
  from_whitened_ = cells_of(inverse);
}

void Rotation::project(const Input& X, const Output& Z, int threads,
                       const Progress& progress) const {
  whitened_.project(X, Z, threads, progress);
  const OutputView out = as_rows_like(Z.view(), X, X.as_rows_of(model_.n_features()));
  const Input scores(
      DenseView{out.data, out.type, out.rows, out.cols, out.row_stride, out.col_stride});
  const Model::MatrixMap mixing(from_whitened_.data(), count(), count());
  Team team(thread_count(threads));
  const int parts = team.parts(2.0 * out.rows * count() * (count() + 32));
  team.for_each(ceil_div(out.rows, kBlockRows), parts, [&](Index index, int) {
    const Span rows = piece(index, kBlockRows, out.rows);
    Matrix block(rows.count, count());
    for (Index i = 0; i < rows.count; ++i)
      read_row(scores, rows.first + i, {0, count()}, &block(i, 0));
    Matrix mixed = Matrix::Zero(rows.count, count());
    add_dots(lines_of<double>(block), mixing, mixed);
    if (!store(mixed, out, rows.first, 0)) refuse_results(out);
  });
}

Rotation Model::rotate(RotationMethod method) const { return {*this, method}; }

}  // namespace eigenpca
