// What the tests of the library's parts share.
#pragma once

#include <string>

#include "api/build_model.hpp"
#include "base/tuning.hpp"
#include "harness.hpp"
#include "kernels/dispatch.hpp"
#include "reference.hpp"
#include "solvers/job.hpp"

namespace eigenpca::test {

// While it lives, small matrices are threaded, take float32 products and may go to Lanczos. A test
// changes `tuning` further as it likes, and all is put back at the end.
class LowThresholds {
 public:
  LowThresholds() {
    tuning.flops_to_start_thread = tuning.flops_to_wake_thread = 1;
    tuning.least_float32_flops = 0;
    tuning.whole_spectrum_size = 0;
  }
  LowThresholds(const LowThresholds&) = delete;
  LowThresholds& operator=(const LowThresholds&) = delete;
  ~LowThresholds() { tuning = {}; }
};

inline void require_rounding() {
  if (!kernels::active_set().integers.rounding_pays) skip("this set never rounds to 16 bits");
}

inline Job job_for(const Rows& rows, Index count, bool scale = false) {
  return {rows,
          {true, scale, rows.total_weight() - 1, rows.epsilons(), {}},
          request_for_rows({count, {}}, rows.counted(), rows.cols(), epsilon_of(rows.type()))};
}

inline Model model_of(const Job& job, Solution solution) {
  const Vector mean = solution.spectrum.scaling->centring.shift.rounded();
  const double weight = job.rows.total_weight();
  return build_model(std::move(solution),
                     {job.rows.n_rows(), weight, weight, 1, true, false, job.request.epsilon, {}},
                     Features({}, job.rows.cols()), mean, job.standardisation.epsilons);
}

// Such as "Lanczos on the rows (float32); Lanczos on the rows (float64)".
inline std::string path_of(const Report& report) {
  std::string path;
  for (const Attempt& attempt : report.attempts) {
    path += (path.empty() ? "" : "; ") + attempt.method + " (" + attempt.precision + ")";
  }
  return path;
}

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace eigenpca::test
