// Choosing the number of components, and filling gaps.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "eigenpca/errors.hpp"
#include "eigenpca/model.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca {

struct ParallelAnalysisOptions {
  bool scale = false;
  double alpha = 0.05;  // the chance that noise alone passes for a first component
  Index n_shuffles = 99;
  std::uint64_t seed = 0;
  int threads = 0;
  Progress progress;  // in shuffles
  std::vector<std::string> feature_names;
};

// How many leading components have more variance than their like in copies of X whose columns are
// shuffled one by one (Horn, 1965; Buja and Eyuboglu, 1992). May be 0. X is dense, and is
// copied as float64.
EIGENPCA_API Index parallel_analysis(const Input& X, const ParallelAnalysisOptions& options = {});

// The number of components that probabilistic PCA finds most likely (Minka, 2000), for a model that
// has all of them and was fitted to `n_rows` rows of positive weight.
EIGENPCA_API Index most_likely_count(const Model& model, Index n_rows);

struct CrossValidationOptions {
  bool scale = false;
  Index n_folds = 5;
  std::uint64_t seed = 0;
  int threads = 0;
  Progress progress;  // in folds
  std::vector<std::string> feature_names;
};

struct CrossValidation {
  Index n_components = 0;  // the fewest that have the least error
  std::vector<double>
      errors;  // errors[k] is a cell's mean squared error with k components, from 0 up
};

// Fits all rows but a fold, and predicts each cell of that fold from the other cells of its row. It
// tries up to `max_components`, or as many as the shape allows. X is dense or sparse.
EIGENPCA_API CrossValidation cross_validate(const Input& X, Index max_components,
                                            const CrossValidationOptions& options = {});

struct ImputeOptions {
  bool scale = false;
  double tolerance =
      1e-6;  // on the root mean square step of the filled cells, in column deviations
  Index max_iterations = 5000;
  int threads = 0;
  Progress progress;  // in iterations
  std::vector<std::string> feature_names;
};

// Writes dense X with each NaN filled by regularised iterative PCA (Josse and Husson, 2012). Known
// cells stay as they are, but for rounding to the output's type, and a row with no known cell stays
// NaN. Throws std::runtime_error if it does not converge.
EIGENPCA_API void impute(const Input& X, Index n_components, const Output& filled,
                         const ImputeOptions& options = {});

inline RowMatrix<double> impute(const Input& X, Index n_components,
                                const ImputeOptions& options = {}) {
  RowMatrix<double> filled(X.rows(), X.cols());
  impute(X, n_components, filled, options);
  return filled;
}

}  // namespace eigenpca
