// The test that every spectrum passes before it becomes a model; docs/numerics.md derives it.
//
// It is given the pairs and a way to multiply by A'A, and nothing of how the pairs were found. It
// screens them all at once with a few random probes. A pair that those cast doubt on is then
// measured directly, so chance never fails a right answer. It takes A's centring and scaling as
// given, and cannot tell whether true pairs are the largest ones.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/contract.hpp"
#include "linalg/decompositions.hpp"
#include "passes/probe.hpp"
#include "platform/team.hpp"

namespace eigenpca {

// In allowances: how far an unsure pair's true singular value may lie from the length of its
// scores.
constexpr double kUnmeasuredIfUnsure = 0.5;

// What a spectrum is held against.
struct Evidence {
  // Both are R -> R A'A. The first is cheap, and may err enough to raise a false doubt. The
  // second's error is far within the contract.
  std::function<Matrix(const Matrix&)> screen;
  std::function<Matrix(const Matrix&)> settle;
  double trace = 0;
  bool is_complete = false;  // whether the pairs are all that A has
  RandomStream random;
  // If not, A'A was given, and holds no singular value more finely than its own norm allows. Each
  // residual may then be rtol times the largest value, and singular values are not tested apart.
  bool is_from_rows = true;
  double trace_slack = 0;  // how far the values may add up past the trace, over the largest
  Index probes = kProbes;  // that `screen` takes: this, or kCoarseProbes
  // The error that the solver admits to, in allowances. It only spares pairs a closer look, and
  // never so many that a large error is likelier to pass.
  double admitted_error = 0;
  std::vector<Index> unsure{};  // pairs to measure whatever the probes show, in rising order

  bool is_unsure(Index pair) const {
    return std::binary_search(unsure.begin(), unsure.end(), pair);
  }
};

struct Verdict {
  std::string breach;      // empty if the spectrum passed
  double worst_error = 0;  // among the pairs that were doubted, over what the contract allows
};

Verdict check(const Pairs& pairs, const Contract& contract, const Evidence& evidence, Team& team);

}  // namespace eigenpca
