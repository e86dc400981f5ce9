// The ladder: routes to a spectrum from the cheapest to the surest, and the one loop that climbs
// it. job.hpp has this folder's terms. row_ladder.hpp has the rungs for rows, scatter_ladder.hpp
// those for a stream's sum, and covariance_ladder.hpp those for a matrix that the user formed.
#pragma once

#include <cstdint>
#include <optional>

#include "eigenpca/model.hpp"
#include "solvers/check.hpp"
#include "solvers/outcome.hpp"

namespace eigenpca {

enum class Route : std::uint8_t {
  lanczos_on_rows,    // each step is a pass; M'M is never formed
  lanczos_on_matrix,  // forms M'M by one pass, then multiplies by that
  eigensolver,        // forms M'M, and reduces it to tridiagonal form
  refinement,         // mends the eigensolver's smallest pairs from the rows
  deflation,          // Lanczos on the rows, a decade of singular values at a time
  svd,                // a QR factorisation of the rows, then an SVD: squares nothing
  all_eigenvectors,   // for a given matrix: the eigensolver without its short cut for few vectors
};

// A route, with the side that it works on and the arithmetic that it works in.
struct Rung {
  Route route;
  bool transposed = false;              // M = A', so that M'M is the Gram matrix
  Precision precision = kFloat64;       // of the products of the rows
  Precision copy_precision = kFloat64;  // of the copy of M'M that lanczos_on_matrix multiplies by
};

class Ladder {
 public:
  virtual ~Ladder() = default;

  // Choosing a rung may do work that the rung then finds done.
  virtual Rung first() = 0;
  virtual Outcome attempt(const Rung& rung) = 0;
  virtual Verdict verify(const Spectrum& spectrum) = 0;
  // Nothing at the top.
  virtual std::optional<Rung> after(const Rung& rung, const Failure& failure) = 0;
};

struct Solution {
  Spectrum spectrum;
  Report report;  // but for `passes`, which the team counts
};

// The first spectrum that passes the check. At the top it throws: TooLarge if memory was lacking,
// else std::runtime_error with every attempt.
Solution climb(Ladder& ladder);
// The same, but it gives nothing at the top.
std::optional<Solution> try_to_climb(Ladder& ladder);

}  // namespace eigenpca
