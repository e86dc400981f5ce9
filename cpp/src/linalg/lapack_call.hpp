// What every call into LAPACK needs: 32-bit sizes, a thread count, and a look at `info`.
#pragma once

#include <limits>
#include <stdexcept>
#include <string>

#include "base/tuning.hpp"
#include "linalg/lapack_routines.hpp"
#include "linalg/matrix.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca::lapack {

// Workspace of this many columns lets the blocked routines use their widest blocks.
constexpr Index kBlockColumns = 64;

inline bool fits(Index size) { return size <= std::numeric_limits<int>::max(); }

inline int narrow(Index size) {
  if (!fits(size)) {
    throw std::length_error(std::to_string(size) + " is more than LAPACK's 32-bit sizes can hold");
  }
  return static_cast<int>(size);
}

inline int threads_for(double flops, int threads) {
  return flops > tuning.flops_to_thread_lapack ? threads : 1;
}

inline void require_success(int info, const char* routine) {
  if (info != 0) {
    throw std::runtime_error(std::string("LAPACK's ") + routine + " failed with info " +
                             std::to_string(info));
  }
}

}  // namespace eigenpca::lapack
