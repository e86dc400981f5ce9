// Regularised iterative PCA (Josse and Husson, 2012): fit the filled matrix, replace the missing
// cells by their recoveries, and repeat. Each component is shrunk by (variance - noise) / variance,
// which keeps a few missing cells from being fitted to themselves.
#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "api/working_copy.hpp"
#include "base/text.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/fit.hpp"
#include "input/source.hpp"
#include "model/checks.hpp"
#include "model/gaps.hpp"
#include "model/output.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

using std::to_string;

// Without noise, a row with fewer known cells than components has many fills. This much of the last
// component's variance picks the least.
constexpr double kLeastNoise = 1e-8;

struct Gaps {
  std::vector<Index> cells;       // where they are in the rows that are fitted, laid end to end
  std::vector<Index> given_rows;  // for each row that is fitted, its place in X
};

// Starts the missing cells at the mean. A row with no known cell is dropped: nothing can be said of
// it, and it says nothing of the others.
Gaps open_gaps(Matrix& rows) {
  Gaps gaps;
  Index kept = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (rows.row(i).array().isNaN().all()) continue;
    rows.row(kept) = rows.row(i);
    for (Index j = 0; j < rows.cols(); ++j) {
      if (!std::isnan(rows(kept, j))) continue;
      rows(kept, j) = 0;
      gaps.cells.push_back(kept * rows.cols() + j);
    }
    gaps.given_rows.push_back(i);
    ++kept;
  }
  rows.conservativeResize(kept, Eigen::NoChange);
  return gaps;
}

// The model has one component more than is used. The noise is the discarded variance over its
// degrees of freedom, and no more than that component's.
double noise_of(const Model& model, Index count) {
  const auto n = static_cast<double>(model.n_samples().value());
  const auto d = static_cast<double>(model.n_features());
  const double discarded =
      std::max(model.total_variance() - model.explained_variance().head(count).sum(), 0.0);
  const double noise = n * d / std::min(d, n - 1) * discarded / ((n - 1 - count) * (d - count));
  return std::max(std::min(noise, model.explained_variance()[count]),
                  kLeastNoise * model.explained_variance()[count - 1]);
}

// Moves each row's missing cells straight to where this model would leave them. Returns the root
// mean square step, in each column's deviations.
double refill(Matrix& rows, const Gaps& gaps, const Model& model, Index count, int threads) {
  std::vector<double> before;
  before.reserve(gaps.cells.size());
  for (const Index cell : gaps.cells)
    before.push_back(std::exchange(rows.data()[cell], std::numeric_limits<double>::quiet_NaN()));
  // Each row is read before it is written, and again only with its gaps still open.
  const Input input(rows);
  Team team(thread_count(threads));
  fill_gaps(model.state(), count, noise_of(model, count), Rows(input, {}, team),
            Output(rows).view(), team);
  const Eigen::ArrayXd deviations = model.feature_variance().array().sqrt() * model.scale().array();
  double squares = 0;
  for (std::size_t g = 0; g < before.size(); ++g) {
    const double deviation = deviations[gaps.cells[g] % rows.cols()];
    if (deviation > 0) squares += std::pow((rows.data()[gaps.cells[g]] - before[g]) / deviation, 2);
  }
  return std::sqrt(squares / static_cast<double>(before.size()));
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
  const Gaps gaps = open_gaps(copy.rows);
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
  double step = gaps.cells.empty() ? 0 : HUGE_VAL;
  for (; step > options.tolerance; ++done) {
    if (done == options.max_iterations) {
      throw std::runtime_error("impute did not converge in " + to_string(done) +
                               " iterations: the filled cells still move by " + shown(step) +
                               " deviations; try fewer components, or more max_iterations");
    }
    step = refill(rows, gaps, fit(rows, each), n_components, options.threads);
  }
  const Vector mean = copy.mean.rounded();
  for (const Index cell : gaps.cells) {
    const Index j = cell % rows.cols();
    if (!store_cell(rows.data()[cell] + mean[j], filled.view(), gaps.given_rows[cell / rows.cols()],
                    copy.given_cols[j])) {
      throw std::invalid_argument("a filled cell is out of range");
    }
  }
}

}  // namespace eigenpca
