#include <pthread.h>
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

void move_off_this_core([[maybe_unused]] std::thread& thread) {
#ifdef __linux__
  cpu_set_t all;
  if (sched_getaffinity(0, sizeof all, &all) != 0) return;
  cpu_set_t others = all;
  CPU_CLR(sched_getcpu(), &others);
  for (const cpu_set_t* cores : {&others, &all})
    pthread_setaffinity_np(thread.native_handle(), sizeof all, cores);
#endif
}

}  // namespace eigenpca
