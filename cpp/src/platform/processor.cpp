#include "platform/processor.hpp"

#include <sched.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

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
  // Clang's __builtin_cpu_supports knows neither F16C nor AVX-VNNI in older versions.
  unsigned int basic = 0, features = 0, unused = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  return {
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (basic & bit_F16C) != 0,
      (features & bit_AVXVNNI) != 0,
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
