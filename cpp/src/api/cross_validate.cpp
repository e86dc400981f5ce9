// Cross-validation that never predicts a cell from itself (Bro, Kjeldahl, Smilde and Kiers, 2008).
//
// The components V come from the other folds. Cell j of a held-out row is predicted by the scores
// that fit the row's other cells best. As for any least squares fit that leaves one point out, its
// error is   r_j / (1 - h_j),   where r is the row's plain residual and h_j is the sum of V_ij^2.
//
// With t the scores and r the residual for all K components, that for k is r + sum_{i > k} t_i V_i.
// So three sums over the rows, of r^2, t r' and t t', give each column's squares for every k.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "api/working_copy.hpp"
#include "base/contract.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/fit.hpp"
#include "input/checks.hpp"
#include "linalg/decompositions.hpp"
#include "model/sparse_scores.hpp"
#include "passes/sweep.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

using std::to_string;

// If 1 - h is under this, the column is a component by itself, and the others predict only its
// mean.
constexpr double kLeastSlack = 1e-10;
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
  orthonormalise_rows(components, team.size());  // h_j near 1 needs more than the contract gives
  for (Index i = 0; i < components.rows(); ++i) {
    if (model.null[i]) components.row(i).setZero();
  }
  const ResidualSums sums = sums_over(rows, fold, model, components, team);
  Vector errors(components.rows() + 1);
  Eigen::RowVectorXd squares = sums.squares;
  Eigen::RowVectorXd slack = 1 - components.colwise().squaredNorm().array();
  for (Index k = components.rows(); k > 0; --k) {
    errors[k] = (slack.array() > kLeastSlack)
                    .select(squares.array().max(0.0) / slack.array().square(), sums.plain_squares)
                    .sum();
    const Index later = components.rows() - k;
    const auto v = components.row(k - 1);
    const Eigen::RowVectorXd across =
        sums.with_scores.row(k - 1) +
        sums.of_scores.row(k - 1).tail(later) * components.bottomRows(later);
    squares += v.cwiseProduct(2 * across + sums.of_scores(k - 1, k - 1) * v);
    slack += v.cwiseAbs2();
  }
  errors[0] = sums.plain_squares.sum();
  return errors;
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
  Options each = inner_options(options.scale, options.threads, options.progress, done, n_folds);
  each.feature_names = options.feature_names;
  Team team(thread_count(options.threads), &each.progress);
  const Rows all(X, {}, team);
  const Index cols = X.cols() - static_cast<Index>(all.empty_columns().size());
  const Index fitted = n_folds > 0 ? X.rows() - ceil_div(X.rows(), n_folds) : 0;
  each.n_components = std::min({max_components, fitted - 1, cols - 1});
  if (*each.n_components < 1) {
    throw std::invalid_argument(
        "cross-validation needs 2 columns with known cells, and 2 rows outside each fold; X is " +
        to_string(X.rows()) + " x " + to_string(X.cols()));
  }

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
  const double least =
      errors.minCoeff() * (1 + rtol_for(0)) +
      std::pow(std::min(epsilon_of(X.type()), kFloat32Epsilon) + kContractFloor, 2) * errors[0];
  const auto best =
      std::find_if(errors.begin(), errors.end(), [&](double error) { return error <= least; });
  return {best - errors.begin(), {errors.begin(), errors.end()}};
}

}  // namespace eigenpca
