// The test that every spectrum passes before it becomes a model. It is given the answer and a way
// to multiply by A'A, and nothing that a solver worked out on the way. docs/numerics.md derives it.
//
// It screens all pairs at once with two random probes, at the cost of one cheap pass. A pair that
// they cast doubt on is then measured exactly, so chance never fails a right answer.
#pragma once

#include <functional>
#include <string>

#include "base/contract.hpp"
#include "linalg/decompositions.hpp"
#include "platform/team.hpp"

namespace eigenpca {

// What a spectrum is held against.
struct Evidence {
  std::function<Matrix(const Matrix&)> probe;  // R -> R A'A, for kProbes vectors, cheaply
  std::function<Matrix(const Matrix&)> times;  // the same for any vectors, to float64's rounding
  double trace = 0;
  bool is_complete = false;  // whether the pairs are all that A has
  RandomStream random;
  // For a matrix that was given rather than made from rows, as fractions of its largest value: the
  // residual that any pair may have, and how far the values may add up past the trace.
  double residual_floor = 0;
  double trace_slack = 0;
};

struct Verdict {
  std::string breach;   // empty if the spectrum passed
  double measured = 0;  // the worst error that was measured exactly, over what the contract allows
};

Verdict check(const Pairs& pairs, const Contract& contract, const Evidence& evidence, Team& team);

}  // namespace eigenpca
