// Cross-validation that never predicts a cell from itself (Bro, Kjeldahl, Smilde and Kiers, 2008).
//
// The model comes from the other folds. Cell j of a held-out row is predicted as model/gaps.hpp
// would fill it. With k components V of variances v, the row's scores t and its residual r, the
// error is
//   (r_j + noise w_j) / (1 - sum V_ij^2 + noise sum V_ij^2 / v_i),     w = sum t_i V_i / v_i.
// The residual for k components is that for all of them plus sum_{i > k} t_i V_i. So three sums
// over the rows, of r^2, t r' and t t', give each column's squared errors for every k.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "api/features.hpp"
#include "api/working_copy.hpp"
#include "base/contract.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/fit.hpp"
#include "input/checks.hpp"
#include "linalg/decompositions.hpp"
#include "model/gaps.hpp"
#include "model/sparse_scores.hpp"
#include "passes/sweep.hpp"
#include "platform/lapack_gate.hpp"
#include "solvers/scaled_matrix.hpp"

namespace eigenpca {
namespace {

using std::to_string;

// If that divisor is under this, the column is a component by itself: its mean predicts it.
constexpr double kLeastDivisor = 1e-12;
// Chance, and noise that differs by column, let components past the rank gain a little. So each
// must gain this fraction of what one of the directions left holds: errors are compared over the
// number of those to this power.
constexpr double kLeastGain = 0.3;
constexpr Index kBlockRows = 64;

struct ResidualSums {
  ResidualSums(Index count, Index cols)
      : squares(Eigen::RowVectorXd::Zero(cols)),
        plain_squares(squares),
        with_scores(zeros(count, cols)),
        of_scores(zeros(count, count)) {}

  void add(const ResidualSums& other) {
    squares += other.squares;
    plain_squares += other.plain_squares;
    with_scores += other.with_scores;
    of_scores += other.of_scores;
  }

  Eigen::RowVectorXd squares;        // r^2
  Eigen::RowVectorXd plain_squares;  // the same without any component
  Matrix with_scores;                // t r'
  Matrix of_scores;                  // t t'
};

ResidualSums sums_over(const Rows& rows, const std::vector<Index>& fold, const ModelState& model,
                       const Matrix& components, Team& team) {
  const auto size = static_cast<Index>(fold.size());
  const int parts = team.parts(6.0 * size * rows.cols() * (components.rows() + 32));
  Slots<ResidualSums> slots(parts);
  team.for_each(parts, parts, [&](Index part, int) {
    ResidualSums& sums = slots.at(part, components.rows(), rows.cols());
    const Span own = stretch(part, parts, size);
    for (Index first = own.first; first < own.end(); first += kBlockRows) {
      team.advance();
      Matrix block(std::min(kBlockRows, own.end() - first), rows.cols());
      for (Index i = 0; i < block.rows(); ++i) {
        block.row(i) = standardised_row(model, rows, fold[first + i]);
        sums.plain_squares += block.row(i).cwiseAbs2();
      }
      Matrix scores = Matrix::Zero(block.rows(), components.rows());
      add_dots(lines_of<double>(block), components, scores);
      add_combinations(lines_of<double>(components), Plain<double>::of(-scores.transpose()).map(),
                       block);
      const auto coefficients = Plain<double>::of(scores);
      add_combinations(lines_of<double>(block), coefficients.map(), sums.with_scores);
      add_combinations(lines_of<double>(scores), coefficients.map(), sums.of_scores);
      for (const auto& residual : block.rowwise()) sums.squares += residual.cwiseAbs2();
    }
  });
  return slots.merged([](ResidualSums& all, const ResidualSums& other) { all.add(other); });
}

// The squared errors of the fold's cells, summed, for each number of components from 0 on.
Vector errors_in(const Rows& rows, const std::vector<Index>& fold, const ModelState& model,
                 Team& team) {
  Matrix components = model.components;
  orthonormalise_rows(components,
                      team.size());  // a divisor near 0 needs more than the contract gives
  for (Index i = 0; i < components.rows(); ++i) {
    if (model.null[i]) components.row(i).setZero();
  }
  const ResidualSums sums = sums_over(rows, fold, model, components, team);
  const Index count = components.rows();
  Matrix across = sums.with_scores;  // row i: t_i times the residual for i + 1 components
  Matrix squares = uninitialised(count, rows.cols());  // row i: the squares of that residual
  squares.row(count - 1) = sums.squares;
  for (Index i = count - 1; i > 0; --i) {
    const auto v = components.row(i);
    squares.row(i - 1) =
        squares.row(i) + v.cwiseProduct(2 * across.row(i) + sums.of_scores(i, i) * v);
    across.row(i - 1).noalias() +=
        sums.of_scores.row(i - 1).tail(count - i) * components.bottomRows(count - i);
  }

  Vector errors(count + 1);
  errors[0] = sums.plain_squares.sum();
  Matrix shrunk = zeros(count, rows.cols());  // V_i / v_i
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  Row w_squares = Row::Zero(rows.cols()), r_times_w = w_squares, unspanned = w_squares + 1,
      reach = w_squares;
  for (Index i = 0; i < count; ++i) {
    if (!model.null[i]) shrunk.row(i) = components.row(i) / model.variance[i];
    const auto v = components.row(i).array();
    const auto u = shrunk.row(i).array();
    const Row t_times_w = sums.of_scores.row(i).head(i) * shrunk.topRows(i);  // w as it was
    w_squares += u * (2 * t_times_w + sums.of_scores(i, i) * u);
    r_times_w += u * across.row(i).array() - v * t_times_w;
    unspanned -= v * v;
    reach += v * u;
    const double noise = std::min(noise_after(model, i + 1), model.variance[i]);
    const Row divisors = unspanned + noise * reach;
    const Row own = (squares.row(i).array() + noise * (2 * r_times_w + noise * w_squares)).max(0.0);
    errors[i + 1] = (divisors > kLeastDivisor)
                        .select(own / divisors.square(), sums.plain_squares.array())
                        .sum();
  }
  return errors;
}

// Feature weights that do what `scale` does for all the rows. A fold's own deviations would magnify
// a column that happens to vary only in the rows held out.
std::vector<double> scaling_weights(const Rows& all, const Features& features, Team& team) {
  const Vector divisors = with_columns(all, features.kept, [&](const Rows& rows) {
    const Standardisation how{true, true, rows.total_weight() - 1, rows.epsilons(), {}};
    return ScaledMatrix::by_moments_pass(rows, how, nullptr, team).scaling().divisors;
  });
  std::vector<double> weights(all.cols());
  for (Index j = 0; j < divisors.size(); ++j) {
    const double weight = std::pow(divisors[j], -2);
    if (!std::isnormal(weight)) refuse_range();
    weights[features.kept.empty() ? j : features.kept[j]] = weight;
  }
  return weights;
}

// Of equal sizes but for one, each in rising order.
std::vector<std::vector<Index>> random_folds(Index n_rows, Index n_folds, std::uint64_t seed) {
  std::vector<Index> fold_of(n_rows);
  for (Index row = 0; row < n_rows; ++row) fold_of[row] = row % n_folds;
  RandomStream(seed).shuffle(fold_of.data(), n_rows);
  std::vector<std::vector<Index>> folds(n_folds);
  for (Index row = 0; row < n_rows; ++row) folds[fold_of[row]].push_back(row);
  return folds;
}

}  // namespace

CrossValidation cross_validate(const Input& X, Index max_components,
                               const CrossValidationOptions& options) {
  if (max_components < 1)
    throw std::invalid_argument("max_components must be at least 1, not " +
                                to_string(max_components));
  if (options.n_folds < 2)
    throw std::invalid_argument("n_folds must be at least 2, not " + to_string(options.n_folds));
  check_names(options.feature_names, X.cols());
  Index done = 0;
  const Index n_folds = std::min(options.n_folds, X.rows());
  Options each = inner_options(false, options.threads, options.progress, done, n_folds);
  each.feature_names = options.feature_names;
  Team team(thread_count(options.threads), &each.progress);
  const Rows all(X, {}, team, {"X", &options.feature_names});
  const Features features({}, X.cols(), all.empty_columns());
  const Index cols = features.kept.empty() ? X.cols() : static_cast<Index>(features.kept.size());
  const Index fitted = n_folds > 0 ? X.rows() - ceil_div(X.rows(), n_folds) : 0;
  each.n_components = std::min({max_components, fitted - 1, cols - 1});
  if (*each.n_components < 1) {
    throw std::invalid_argument(
        "cross-validation needs 2 columns with known cells, and 2 rows outside each fold; X is " +
        to_string(X.rows()) + " x " + to_string(X.cols()));
  }

  if (options.scale) each.feature_weights = scaling_weights(all, features, team);
  Vector errors = Vector::Zero(*each.n_components + 1);
  for (const std::vector<Index>& fold : random_folds(X.rows(), n_folds, options.seed)) {
    Vector is_fitted = Vector::Ones(X.rows());
    is_fitted(fold).setZero();
    each.weights = is_fitted;
    const Model model = fit(X, each);
    errors += with_columns(all, model.state().places, [&](const Rows& rows) {
      return errors_in(rows, fold, model.state(), team);
    });
    ++done;
  }
  if (options.progress) options.progress(n_folds, n_folds);
  errors /= 1.0 * X.rows() * cols;
  if (!errors.allFinite()) refuse_range();

  // Past an exact rank the errors differ only by rounding.
  const double rounding =
      std::pow(4 * std::min(epsilon_of(X.type()), kFloat32Epsilon) + kContractFloor, 2) * errors[0];
  const Eigen::ArrayXd left =
      cols - Eigen::ArrayXd::LinSpaced(errors.size(), 0, errors.size() - 1.0);
  Index best = 0;
  (errors.array().max(rounding) / left.pow(kLeastGain)).minCoeff(&best);
  return {best, {errors.begin(), errors.end()}};
}

}  // namespace eigenpca
