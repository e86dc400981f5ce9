#include "thread_limit.hpp"

#include <atomic>

namespace {

std::atomic<int> limit{1};

}  // namespace

int scipy_openblas_get_num_threads_64() { return limit; }

void scipy_openblas_set_num_threads_64(int count) {
  if (count > 0) limit = count;
}
