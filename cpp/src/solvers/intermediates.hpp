// What several rungs need is made when one first asks for it, and kept for the next. The calls may
// come in any order; that changes only how much is made again.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "solvers/tridiagonalised.hpp"

namespace eigenpca {

class Intermediates {
 public:
  // The job and the team must outlive it.
  Intermediates(const Job& job, Team& team) : job_(job), team_(team) {}

  // A, with moments from a pass of their own.
  const ScaledMatrix& scaled_matrix();

  // M'M in one form or the other; null if its products overflow. Only the last one asked for is
  // kept.
  const NormalMatrix* normal_matrix(bool transposed, const Precision& precision);
  const Tridiagonalised* tridiagonalised(bool transposed, const Precision& precision);
  // The same, handed over rather than kept.
  std::optional<Tridiagonalised> take_tridiagonalised(bool transposed, const Precision& precision);

  // The M'M that is kept now, if any; and freeing it.
  const NormalMatrix* kept_normal_matrix() const;
  void drop_normal_matrix() { normal_ = Nothing{}; }

 private:
  struct Nothing {};
  struct Overflowed {};

  bool was_formed_for(bool transposed, const Precision& precision) const;

  const Job& job_;
  Team& team_;
  std::optional<ScaledMatrix> scaled_;
  std::shared_ptr<const Scaling>
      guess_;  // a covariance's, whose mean is a good shift to start from
  std::variant<Nothing, Overflowed, NormalMatrix, Tridiagonalised> normal_;
  bool transposed_ = false;  // what normal_ was formed for
  Precision precision_ = kFloat64;
};

}  // namespace eigenpca
