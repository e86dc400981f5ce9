#include "platform/processor.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "platform/cgroup.hpp"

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

InstructionSets instruction_sets() {
#ifdef __x86_64__
  return {__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"),
          __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"),
          __builtin_cpu_supports("avx512vnni") != 0};
#else
  return {};
#endif
}

int usable_cores() {
  return static_cast<int>(std::min<double>(cores_in_affinity(), std::ceil(cgroup_limits().cores)));
}

}  // namespace eigenpca
