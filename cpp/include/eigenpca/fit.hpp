// Fitting rows that are in memory, or their covariance.
#pragma once

#include "eigenpca/errors.hpp"
#include "eigenpca/input.hpp"
#include "eigenpca/model.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca {

// X is n x d with a sample in each row: any dense or sparse Eigen matrix, map or block of real
// numbers. It is never written to. A column that is NaN throughout is left out.
EIGENPCA_API Model fit(const Input& X, const Options& options = {});

// The same for a table whose n x 1 columns lie apart and may differ in type, without copying it. It
// suits many rows of few columns, and refuses whole numbers that a double would round.
EIGENPCA_API Model fit_columns(const std::vector<DenseView>& columns, const Options& options = {});

// Throws if the options are wrong for any rows: worth knowing before a long stream is read.
EIGENPCA_API void check_options(const Options& options);

// Writes the d x d covariance of X, or its correlation with options.scale. Of the options, center,
// scale, ddof, weights, threads and progress apply.
EIGENPCA_API void covariance(const Input& X, const Output& C, const Options& options = {});

// Throws TooLarge if the covariance of this many columns cannot fit in memory.
EIGENPCA_API void check_covariance_size(Index cols);

inline Eigen::MatrixXd covariance(const Input& X, const Options& options = {}) {
  check_covariance_size(X.cols());
  Eigen::MatrixXd C(X.cols(), X.cols());
  covariance(X, C, options);
  return C;
}

// The model of a symmetric d x d matrix, accurate relative to its norm. Only the components that
// are kept must not have a clearly negative variance. Without n_samples, the singular values are
// the components' standard deviations.
EIGENPCA_API Model fit_covariance(const Input& C, const CovarianceOptions& options = {});

}  // namespace eigenpca
