// The rungs for a matrix C that the user formed:  lanczos_on_matrix --> eigensolver -->
// all_eigenvectors. Its cells are all there is, so an answer can only be accurate relative to its
// norm.
#pragma once

#include <stdexcept>

#include "base/request.hpp"
#include "solvers/ladder.hpp"

namespace eigenpca {

// A component that would be kept has a clearly negative variance.
struct Indefinite : std::invalid_argument {
  Indefinite(double least, Index n_usable)
      : std::invalid_argument("C is indefinite"), least(least), n_usable(n_usable) {}
  double least;    // of those asked for
  Index n_usable;  // the components before the first such
};

class CovarianceLadder : public Ladder {
 public:
  // `lower` is C's lower triangle in the scaling's unit. A value that is kept may be negative by
  // `sloppiness` times the largest, and is left so. The team must outlive it.
  CovarianceLadder(Matrix lower, std::shared_ptr<const Scaling> scaling, const Request& request,
                   double sloppiness, Team& team)
      : lower_(std::move(lower)),
        scaling_(std::move(scaling)),
        request_(request),
        sloppiness_(sloppiness),
        team_(team) {}

  Rung first() override;
  Outcome attempt(const Rung& rung) override;
  Verdict verify(const Spectrum& spectrum) override;
  std::optional<Rung> after(const Rung& rung, const Failure& failure) override;

 private:
  Outcome by_lanczos() const;
  Outcome by_eigensolver(bool all_vectors) const;

  const Matrix lower_;
  const std::shared_ptr<const Scaling> scaling_;
  const Request request_;
  const double sloppiness_;
  Team& team_;
};

}  // namespace eigenpca
