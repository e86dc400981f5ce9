// The largest eigenpairs of an operator, by block Lanczos. recurrence.hpp builds the Krylov space,
// convergence.hpp says when its Ritz pairs will do, and schedule.hpp when to ask; this joins them.
#pragma once

#include <cstdint>
#include <limits>

#include "lanczos/convergence.hpp"
#include "linalg/decompositions.hpp"
#include "platform/team.hpp"

namespace eigenpca::lanczos {

struct Target {
  // How many of these Ritz values are wanted; 0 if they are too few to tell.
  std::function<Index(const Vector& values)> how_many;
  Tolerance tolerance;
  // Lanczos finds no eigenvector that is orthogonal to its start, and its own answers tell nothing
  // of those. So the start must differ from that of any run that the operator was deflated by.
  RandomStream start;
  Index first_count = 1;  // how many pairs to plan for, until how_many can tell
  double wanted_sum = 0;  // of the values, if that decides the count
  // The run gives up once finishing would cost more than this.
  double budget = std::numeric_limits<double>::infinity();
  // For deflation: vectors to stay orthogonal to. The tolerance is then for the residual alone.
  const Matrix* locked = nullptr;
  bool wants_next_values = false;  // more than the first
};

enum class Ending : std::uint8_t { converged, too_slow, too_inexact, overflow, too_large };

struct Result {
  Ending ending = Ending::too_slow;
  Index converged = 0;  // how many leading pairs had, when it ended
  Pairs pairs;          // if all have
  Vector errors;        // of each of those: its residual plus its rounding
  double bytes = 0;     // that the run needs, if it is too large
  // About the most that the values after the pairs can be: a Ritz value plus its residual for the
  // first, and for as many more as are asked for and resolved.
  Vector next_values{};
};

Result largest_pairs(const Operator& matrix, const Target& target, Team& team);

}  // namespace eigenpca::lanczos
