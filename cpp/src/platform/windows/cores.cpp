#include <algorithm>
#include <bitset>
#include <cmath>

#include "platform/processor.hpp"
#include "platform/windows/job.hpp"

namespace eigenpca {
namespace {

// A hard cap counts ten-thousandths of all the processors.
double cores_in_quota(double all) {
  const auto job =
      job_information<JOBOBJECT_CPU_RATE_CONTROL_INFORMATION>(JobObjectCpuRateControlInformation);
  constexpr DWORD capped =
      JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  return (job.ControlFlags & capped) == capped ? std::ceil(all * job.CpuRate / 1e4) : all;
}

}  // namespace

// A mask covers one group of at most 64 processors. Unless it has been narrowed, all groups count.
int usable_cores() {
  static const double all = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  static const double quota = cores_in_quota(all);
  DWORD_PTR own = 0, group = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &group);
  const double allowed = own == group ? all : static_cast<double>(std::bitset<64>(own).count());
  return static_cast<int>(std::max(1.0, std::min(allowed, quota)));
}

void move_off_this_core(std::thread& /*thread*/) {}

}  // namespace eigenpca
