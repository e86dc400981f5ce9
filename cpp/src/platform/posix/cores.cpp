#include <sched.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "platform/cgroup.hpp"
#include "platform/processor.hpp"

namespace eigenpca {
namespace {

int cores_in_affinity() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace

int usable_cores() {
  return static_cast<int>(std::min<double>(cores_in_affinity(), std::ceil(cgroup_limits().cores)));
}

}  // namespace eigenpca
