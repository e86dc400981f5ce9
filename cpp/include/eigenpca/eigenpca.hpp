// Principal component analysis that is right by default.
//
//   eigenpca::Options options;
//   options.variance = 0.99;
//   const eigenpca::Model model = eigenpca::fit(X, options);  // rows of X are samples
//   const auto Z = model.project(X);
//   const auto X_approx = model.recover(Z);
//
// The i-th singular value is off by at most rtol * s_i + 1e-13 * s1, with rtol 1e-5 for float input
// and 1e-9 otherwise. A fit checks its answer against the rows, and moves to surer methods until
// that holds.
#pragma once

#include "eigenpca/accumulator.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/chunks.hpp"
#include "eigenpca/errors.hpp"
#include "eigenpca/fit.hpp"
#include "eigenpca/input.hpp"
#include "eigenpca/model.hpp"
#include "eigenpca/options.hpp"
#include "eigenpca/rotation.hpp"
