// Regularised iterative PCA (Josse and Husson, 2012): fit the filled matrix, replace the missing
// cells by their recoveries, and repeat. Each component is shrunk by (variance - noise) / variance,
// which keeps a few missing cells from being fitted to themselves.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <vector>

#include "analysis/working_copy.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/fit.hpp"
#include "model/checks.hpp"
#include "model/output.hpp"

namespace eigenpca {
namespace {

using std::to_string;

struct Gaps {
  std::vector<std::pair<Index, Index>> cells;  // row and column
  Vector shift;                                // that was subtracted from each column
};

std::string column_name(Index col, const std::vector<std::string>& names) {
  return "column " + to_string(col) + (names.empty() ? "" : " (\"" + names[col] + "\")");
}

// Centres the known cells, so that steps stay visible beside a large offset, and starts the missing
// ones at the mean.
Gaps open_gaps(Matrix& rows, const std::vector<std::string>& names) {
  Gaps gaps{{}, Vector::Zero(rows.cols())};
  Vector known = Vector::Zero(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < rows.cols(); ++j) {
      if (std::isnan(rows(i, j))) {
        gaps.cells.emplace_back(i, j);
      } else if (std::isinf(rows(i, j))) {
        throw NotFinite("X[" + to_string(i) + ", " + to_string(j) +
                            "] is infinite; only NaN marks a missing cell",
                        i, j);
      } else {
        gaps.shift[j] += (rows(i, j) - gaps.shift[j]) / ++known[j];
      }
    }
  }
  for (Index j = 0; j < rows.cols(); ++j) {
    if (known[j] == 0) {
      throw std::invalid_argument(column_name(j, names) +
                                  " is empty: it has no known cell; drop it");
    }
  }
  rows.rowwise() -= gaps.shift.transpose();
  for (const auto& [i, j] : gaps.cells) rows(i, j) = 0;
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

// Returns the root mean square step, in each column's deviations.
double refill(Matrix& rows, const Gaps& gaps, const Model& model, Index count, int threads) {
  const Matrix scores = model.project(rows, threads);
  const Matrix loadings =
      model.components().topRows(count).transpose() * shrinkage(model, count).asDiagonal();
  const Vector deviations = model.feature_variance().cwiseSqrt().cwiseProduct(model.scale());
  const auto mean = model.mean();
  const auto scale = model.scale();
  double squares = 0;
  for (const auto& [i, j] : gaps.cells) {
    if (deviations[j] == 0) continue;
    const double value = mean[j] + scale[j] * scores.row(i).head(count).dot(loadings.row(j));
    squares += std::pow((value - std::exchange(rows(i, j), value)) / deviations[j], 2);
  }
  return std::sqrt(squares / static_cast<double>(gaps.cells.size()));
}

void check_arguments(const Input& X, Index count, const ImputeOptions& options) {
  check_names(options.feature_names, X.cols());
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
  check_arguments(X, n_components, options);
  check_output(filled.view(), X.rows(), X.cols(), X);
  Matrix rows = working_copy(X, "impute");
  store(rows, filled.view(), 0, 0);
  const Gaps gaps = open_gaps(rows, options.feature_names);
  Index done = 0;
  Options each =
      inner_options(options.scale, options.threads, options.progress, done, options.max_iterations);
  each.n_components = n_components + 1;
  for (double step = gaps.cells.empty() ? 0 : HUGE_VAL; step > options.tolerance; ++done) {
    if (done == options.max_iterations) {
      throw std::runtime_error("impute did not converge in " + to_string(done) +
                               " iterations: the filled cells still move by " + shown(step) +
                               " deviations; try fewer components, or more max_iterations");
    }
    step = refill(rows, gaps, fit(rows, each), n_components, options.threads);
  }
  for (const auto& [i, j] : gaps.cells) {
    const Eigen::Matrix<double, 1, 1> value(rows(i, j) + gaps.shift[j]);
    if (!store(value, filled.view(), i, j))
      throw std::invalid_argument("a filled cell is out of range");
  }
}

}  // namespace eigenpca
