#include "api/working_copy.hpp"

#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "api/features.hpp"
#include "base/contract.hpp"
#include "input/checks.hpp"
#include "input/rows.hpp"
#include "platform/memory.hpp"

namespace eigenpca {

WorkingCopy::WorkingCopy(const Input& X, bool scale, const std::vector<std::string>& names,
                         const std::string& method) {
  if (X.dense() == nullptr)
    throw std::invalid_argument(method + " takes dense rows, not sparse ones");
  if (const double bytes = 16.0 * X.rows() * X.cols(); !fits_in_memory(bytes)) {
    refuse_size(bytes, method, "give it a sample of the rows");
  }
  check_names(names, X.cols());
  Team alone(1);
  const Rows all(X, {}, alone, {"X", &names});
  given_cols = Features({}, all.cols(), all.empty_columns()).kept;
  std::optional<Rows> chosen;
  const Rows& given = given_cols.empty() ? all : chosen.emplace(all, given_cols);
  const Index cols = given.cols();
  rows = uninitialised(given.n_rows(), cols);
  mean = Shift::zero(cols);
  Eigen::ArrayXd known = Eigen::ArrayXd::Zero(cols);  // how many cells of each column are not NaN

  // First less each column's first known cell, exactly.
  Vector remainders(cols);
  Vector steps = Vector::Zero(cols);
  for (Index i = 0; i < rows.rows(); ++i) {
    given.read_row(i, {0, cols}, rows.row(i).data());
    given.read_row(i, {0, cols}, remainders.data(), Part::remainder);
    for (Index j = 0; j < cols; ++j) {
      double& cell = rows(i, j);
      if (std::isnan(cell)) continue;
      if (std::isinf(cell)) given.refuse_cell(i, j, cell);
      if (++known[j] == 1) {
        mean.high[j] = cell;
        mean.middle[j] = remainders[j];
      }
      cell = (cell - mean.high[j]) + (remainders[j] - mean.middle[j]);
      steps[j] += (cell - steps[j]) / known[j];
    }
  }
  if (!steps.allFinite()) refuse_range();
  rows.rowwise() -= steps.transpose();
  const Vector epsilons = given.epsilons();
  for (Index j = 0; j < cols; ++j) {
    mean.move(j, steps[j]);
    if (!scale || known[j] < 2) continue;
    auto column = rows.col(j).array();
    const double length = column.isNaN().select(0, column).matrix().eval().stableNorm();
    if (is_nearly_constant(length / std::sqrt(known[j] - 1), mean.high[j], epsilons[j]))
      column *= 0;
  }
  if (chosen) return;
  given_cols.resize(cols);
  std::iota(given_cols.begin(), given_cols.end(), 0);
}

Options inner_options(bool scale, int threads, const Progress& progress, const Index& done,
                      Index total) {
  Options options;
  options.scale = scale;
  options.threads = threads;
  if (progress)
    options.progress = [&progress, &done, total](Index, Index) { progress(done, total); };
  return options;
}

}  // namespace eigenpca
