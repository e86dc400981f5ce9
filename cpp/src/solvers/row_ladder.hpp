// The rungs for rows. The "direct" routes hold matrices of the short side squared: all but
// lanczos_on_rows and deflation. To "form" is to form M'M, and take the cheaper of
// lanczos_on_matrix and the eigensolver for it.
//
// A fit starts on the solver that is named. Else it starts on lanczos_on_rows if that is the
// cheaper or the direct routes do not fit in memory, and otherwise forms. After a failure, the
// first line that applies gives the next rung:
//
//   After               If                                          Next
//   a direct route      those do not fit in memory                  lanczos_on_rows
//                       it was named for too long a side            the same on the short side
//   lanczos_on_rows     float32 may be to blame, and float64 is     the same in float64
//                       still the cheaper way
//                       the direct routes do not fit in memory      deflation, if that fits
//                       too inexact, and deflation is the cheaper   deflation
//                       else                                        form
//   lanczos_on_matrix   its float32 copy may be to blame            the same with a float64 copy
//   any route on M'M    a coarse precision may be to blame, and     form in the next finer one
//                       for more than a few pairs
//   lanczos_on_matrix   else                                        eigensolver
//   eigensolver         too inexact                                 refinement
//   any other           the SVD fits in memory                      svd
//
// Where chunks are cut across the short side, the direct routes count as not fitting in memory.
// Each step takes a finer precision or a later route, and svd has no next, so the climb ends.
#pragma once

#include <array>
#include <optional>

#include "solvers/forecast.hpp"
#include "solvers/intermediates.hpp"
#include "solvers/ladder.hpp"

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
  // With the precision to start in; and whether that is expected to be the cheaper way.
  Rung on_rows();
  bool prefers_rows(const Precision& precision);
  // Makes a pass, since the cheaper way to decompose M'M shows only in the matrix itself.
  Rung form_and_choose(bool transposed, const Precision& precision);
  std::optional<Rung> after_lanczos_on_rows(const Rung& rung, const Failure& failure);
  Rung after_route_on_normal_matrix(const Rung& rung, const Failure& failure);
  // Why a rung cannot even start, if it cannot.
  std::optional<Failure> obstacle(const Rung& rung) const;
  bool names_eigensolver() const { return named_ == Solver::covariance || named_ == Solver::gram; }
  // Reads a sample of the rows, once, where that costs little beside work of this many flops.
  const Forecast* forecast(bool transposed, double flops);
  Precision first_precision(bool transposed);
  double budget_on_rows() const;

  const Job& job_;
  const Solver named_;
  Team& team_;
  const double direct_bytes_;
  const bool direct_fits_;
  const Precision likely_;                            // to form the smaller M'M in
  std::array<std::optional<Forecast>, 2> forecasts_;  // of A'A, and of AA'
  std::array<std::optional<Precision>, 2> first_precisions_;
  Intermediates made_;
};

}  // namespace eigenpca
