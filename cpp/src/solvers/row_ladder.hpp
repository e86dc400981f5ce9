// The rungs for rows, cheapest first. Each arrow is a kind of failure; after() has the details.
//
//   lanczos_on_rows ----too slow---->  lanczos_on_matrix --> eigensolver --> refinement --> svd
//         |                                                                                  ^
//         +--values too small, and the dense routes dear--> deflation -----------------------+
//
// A route that fails in float32 is tried again in float64 before the fit moves on, unless it was
// only too slow, or only a few of its pairs need refinement. A fit may start on any of the first
// three.
#pragma once

#include <optional>

#include "solvers/ladder.hpp"
#include "solvers/routes.hpp"

namespace eigenpca {

class RowLadder : public Ladder {
 public:
  // The job and the team must outlive it.
  RowLadder(const Job& job, Solver named, Team& team);

  Rung first() override;
  Outcome attempt(const Rung& rung) override;
  Verdict verify(const Spectrum& spectrum) override;
  std::optional<Rung> after(const Rung& rung, const Failure& failure) override;

 private:
  Rung on_normal_matrix(bool transposed, const Precision& precision);
  std::optional<Failure> obstacle(const Rung& rung) const;
  std::optional<Rung> after_lanczos_on_rows(const Rung& rung, const Failure& failure);
  std::optional<Rung> after_normal_matrix(const Rung& rung, const Failure& failure);

  // What several rungs need is made on first use, and kept. Null if the products overflow.
  const ScaledMatrix& measured();
  NormalMatrix* formed(const Rung& rung);
  Reduced* reduced(const Rung& rung);

  const Job& job_;
  const Solver named_;
  Team& team_;
  const double dense_bytes_;
  const bool dense_fits_;
  std::optional<ScaledMatrix> measured_;
  std::optional<Rung> formed_for_;
  std::optional<NormalMatrix> formed_;
  std::optional<Reduced> reduced_;  // takes over formed_
};

// Climbs that ladder, starting with the named solver or else the cheapest rung.
Solution solve(const Job& job, Solver named, Team& team);

}  // namespace eigenpca
