// Foresees from a sample of M's rows which route and precision will keep the contract, so that no
// pass is thrown away. A wrong forecast costs time, never accuracy.
#pragma once

#include <optional>

#include "passes/packers.hpp"
#include "solvers/job.hpp"

namespace eigenpca {

class Forecast {
 public:
  // Nothing if there is no sample to be had, or it would cost much beside work of this many flops.
  // The job must outlive it.
  static std::optional<Forecast> of(const Job& job, bool transposed, double flops, Team& team);

  // For a job whose M'M looks worth forming in float32: 16 bits, float32 or float64.
  Precision precision_to_form() const;
  // Whether the rounding of Lanczos's float32 products would hide the last value that is wanted.
  bool is_too_steep_for_float32() const;
  // Whether that value lies among many like it, as those of noise do. Lanczos is then slow.
  bool is_flat() const { return is_flat_; }

 private:
  Forecast(const Job& job, bool transposed) : job_(&job), transposed_(transposed) {}

  Matrix sample(Index count);
  void sketch(const Matrix& sample, Team& team);
  CellVariances cell_variances() const;

  const Job* job_;
  bool transposed_;
  // The rest is in the unit that makes M's squares add up to 1.
  Vector factors_;      // that the cells of a row of X are multiplied by
  Vector diagonal_;     // of M'M
  double largest_ = 0;  // value
  double last_ = 0;     // the last value that is wanted
  double rest_ = 0;     // the sum of the values after it
  Matrix squares_;      // of the entries of the last few vectors that the sample resolves
  Index count_ = 0;     // of the pairs that are wanted
  bool is_flat_ = false;
};

}  // namespace eigenpca
