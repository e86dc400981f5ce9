// Regularised iterative PCA (Josse and Husson, 2012): fit the filled matrix, replace the missing
// cells by their recoveries, and repeat. Each component is shrunk by (variance - noise) / variance,
// which keeps a few missing cells from being fitted to themselves.
#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <vector>

#include "api/working_copy.hpp"
#include "base/text.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/fit.hpp"
#include "input/source.hpp"
#include "model/checks.hpp"
#include "model/output.hpp"

namespace eigenpca {
namespace {

using std::to_string;

// Without noise, a row with fewer known cells than components has many fills; this picks the least.
constexpr double kRidge = 1e-8;

struct Gaps {
  std::map<Index, std::vector<Index>> by_row;  // the missing cells' columns
  Index count = 0;
  std::vector<Index> given_rows;  // for each row that is fitted, its place in X
};

std::string column_name(Index col, const std::vector<std::string>& names) {
  return "column " + to_string(col) + (names.empty() ? "" : " (\"" + names[col] + "\")");
}

// Starts the missing cells at the mean. A row with no known cell is dropped: nothing can be said of
// it, and it says nothing of the others.
Gaps open_gaps(WorkingCopy& copy, const std::vector<std::string>& names) {
  Matrix& rows = copy.rows;
  for (Index j = 0; j < rows.cols(); ++j) {
    if (copy.known[j] == 0) {
      throw std::invalid_argument(column_name(j, names) +
                                  " is empty: it has no known cell; drop it");
    }
  }
  Gaps gaps;
  Index kept = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (rows.row(i).array().isNaN().all()) continue;
    rows.row(kept) = rows.row(i);
    for (Index j = 0; j < rows.cols(); ++j) {
      if (!std::isnan(rows(kept, j))) continue;
      rows(kept, j) = 0;
      gaps.by_row[kept].push_back(j);
      ++gaps.count;
    }
    gaps.given_rows.push_back(i);
    ++kept;
  }
  rows.conservativeResize(kept, Eigen::NoChange);
  return gaps;
}

// The model has one component more than is used. The noise is the discarded variance over its
// degrees of freedom, and no more than that component's.
Vector shrinkage(const Model& model, Index count) {
  const auto n = static_cast<double>(model.n_samples().value());
  const auto d = static_cast<double>(model.n_features());
  const auto kept = model.explained_variance().head(count).array();
  const double discarded = std::max(model.total_variance() - kept.sum(), 0.0);
  const double noise = n * d / std::min(d, n - 1) * discarded / ((n - 1 - count) * (d - count));
  return (kept > 0).select(1 - std::min(noise, model.explained_variance()[count]) / kept, 0);
}

// Moves each row's missing cells straight to where this model would leave them. With B the columns
// of sqrt(shrinkage) V at those cells and c = sqrt(shrinkage) V a over the known ones, they are
//   B' (I - B B')^-1 c.
// Returns the root mean square step, in each column's deviations.
double refill(Matrix& rows, const Gaps& gaps, const Model& model, Index count, int threads) {
  const Vector roots = shrinkage(model, count).cwiseSqrt();
  const Matrix scores = model.project(rows, threads).leftCols(count) * roots.asDiagonal();
  const Matrix loadings = model.components().topRows(count).transpose() * roots.asDiagonal();
  const Eigen::ArrayXd mean = model.mean();
  const Eigen::ArrayXd scale = model.scale();
  const Eigen::ArrayXd deviations = model.feature_variance().cwiseSqrt();
  double squares = 0;
  for (const auto& [i, cols] : gaps.by_row) {
    const Matrix at_gaps = loadings(cols, Eigen::seqN(0, count));
    const Eigen::ArrayXd before =
        (rows.row(i)(cols).transpose().array() - mean(cols)) / scale(cols);
    const Vector known = scores.row(i).transpose() - at_gaps.transpose() * before.matrix();
    const Matrix system =
        (1 + kRidge) * Matrix::Identity(count, count) - at_gaps.transpose() * at_gaps;
    const Eigen::ArrayXd after = at_gaps * system.llt().solve(known);
    for (Index g = 0; g < after.size(); ++g) {
      const Index j = cols[g];
      const bool varies = deviations[j] > 0;
      rows(i, j) = mean[j] + (varies ? scale[j] * after[g] : 0);
      if (varies) squares += std::pow((after[g] - before[g]) / deviations[j], 2);
    }
  }
  return std::sqrt(squares / static_cast<double>(gaps.count));
}

void check_arguments(const Matrix& X, Index count, const ImputeOptions& options) {
  const Index most = std::min(X.rows() - 1, X.cols()) - 1;
  if (count < 1 || count > most) {
    throw std::invalid_argument("n_components=" + to_string(count) + " is out of range; " +
                                to_string(X.rows()) + " x " + to_string(X.cols()) + " data allow " +
                                (most < 1 ? "none" : "1 to " + to_string(most)) +
                                ", since some variance must be left to measure the noise");
  }
  if (!(options.tolerance > 0) || options.max_iterations < 1) {
    throw std::invalid_argument("tolerance and max_iterations must be positive");
  }
}

}  // namespace

void impute(const Input& X, Index n_components, const Output& filled,
            const ImputeOptions& options) {
  check_output(filled.view(), X.rows(), X.cols(), X);
  WorkingCopy copy(X, options.scale, options.feature_names, "impute");
  const Gaps gaps = open_gaps(copy, options.feature_names);
  Matrix& rows = copy.rows;
  check_arguments(rows, n_components, options);
  Eigen::RowVectorXd given(X.cols());
  for (Index i = 0; i < X.rows(); ++i) {
    read_row(X, i, {0, X.cols()}, given.data());
    store(given, filled.view(), i, 0);
  }
  Index done = 0;
  Options each =
      inner_options(options.scale, options.threads, options.progress, done, options.max_iterations);
  each.n_components = n_components + 1;
  double step = gaps.count > 0 ? HUGE_VAL : 0;
  for (; step > options.tolerance; ++done) {
    if (done == options.max_iterations) {
      throw std::runtime_error("impute did not converge in " + to_string(done) +
                               " iterations: the filled cells still move by " + shown(step) +
                               " deviations; try fewer components, or more max_iterations");
    }
    step = refill(rows, gaps, fit(rows, each), n_components, options.threads);
  }
  const Vector mean = copy.mean.rounded();
  for (const auto& [i, cols] : gaps.by_row) {
    for (const Index j : cols) {
      const auto value = Eigen::ArrayXXd::Constant(1, 1, rows(i, j) + mean[j]);
      if (!store(value, filled.view(), gaps.given_rows[i], j)) {
        throw std::invalid_argument("a filled cell is out of range");
      }
    }
  }
}

}  // namespace eigenpca
