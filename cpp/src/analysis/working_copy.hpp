// The copy of the rows that a method which fits many times over may change.
#pragma once

#include <stdexcept>
#include <string>

#include "eigenpca/options.hpp"
#include "rows/rows.hpp"
#include "solvers/memory.hpp"

namespace eigenpca {

// `method` names the caller in messages.
inline Matrix working_copy(const Input& X, const std::string& method) {
  if (X.dense() == nullptr)
    throw std::invalid_argument(method + " takes dense rows, not sparse ones");
  if (const double bytes = 16.0 * X.rows() * X.cols(); !fits_in_memory(bytes)) {
    refuse_size(bytes, method, "give it a sample of the rows");
  }
  Matrix copy = uninitialised(X.rows(), X.cols());
  for (Index i = 0; i < X.rows(); ++i) read_row(X, i, {0, X.cols()}, copy.row(i).data());
  return copy;
}

// Options for one fit of many, which repeats the outer progress so that it can be interrupted.
inline Options inner_options(bool scale, int threads, const Progress& progress, const Index& done,
                             Index total) {
  Options options;
  options.scale = scale;
  options.threads = threads;
  if (progress)
    options.progress = [&progress, &done, total](Index, Index) { progress(done, total); };
  return options;
}

}  // namespace eigenpca
