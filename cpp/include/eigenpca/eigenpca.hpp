// Principal component analysis that is right by default.
//
//   eigenpca::Options options;
//   options.variance = 0.99;
//   const eigenpca::Model model = eigenpca::fit(X, options);  // rows of X are samples
//   const auto Z = model.project(X);
//   const auto X_approx = model.recover(Z);
//
// Let A be X centred, scaled and weighted in exact arithmetic, with singular values s1 >= s2 >= ...
// Each singular value comes back within rtol * s_i + 1e-13 * s1, where rtol is 1e-5 for float input
// and 1e-9 for all else. A fit that cannot keep this by a fast route takes a slower one.
#pragma once

#include "eigenpca/accumulator.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/errors.hpp"
#include "eigenpca/fit.hpp"
#include "eigenpca/input.hpp"
#include "eigenpca/model.hpp"
#include "eigenpca/options.hpp"
