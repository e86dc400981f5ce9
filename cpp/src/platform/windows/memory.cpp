// Windows grants no memory that it could not back, so what counts is the bytes committed.
#include "platform/memory.hpp"

#include <algorithm>
#include <cmath>

#include "platform/windows/job.hpp"
// It needs windows.h first.
#include <psapi.h>

namespace eigenpca {
namespace {

double job_limit() {
  const auto job =
      job_information<JOBOBJECT_EXTENDED_LIMIT_INFORMATION>(JobObjectExtendedLimitInformation);
  const auto limit = [&](DWORD flag, SIZE_T bytes) {
    const bool is_set = (job.BasicLimitInformation.LimitFlags & flag) != 0;
    return is_set ? static_cast<double>(bytes) : HUGE_VAL;
  };
  return std::min(limit(JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit),
                  limit(JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit));
}

// Read once, as a container's limits are on Linux.
double mapping_limit() {
  static const double limit = job_limit();
  return limit;
}

PROCESS_MEMORY_COUNTERS usage() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters;
}

}  // namespace

double bytes_left_by_system() {
  MEMORYSTATUSEX machine{};
  machine.dwLength = sizeof machine;
  GlobalMemoryStatusEx(&machine);
  const PROCESS_MEMORY_COUNTERS used = usage();
  const auto committed = static_cast<double>(used.PagefileUsage);
  // The working set also has the pages of mapped files, which can be dropped.
  const double resident = std::min(committed, static_cast<double>(used.WorkingSetSize));
  return std::min(static_cast<double>(machine.ullTotalPhys) - resident,
                  mapping_limit() - committed);
}

// It is always tried, since the machine has a limit too, and an outer job's cannot be read.
bool can_map(std::size_t bytes) {
  void* const trial = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  return trial != nullptr && VirtualFree(trial, 0, MEM_RELEASE) != 0;
}

double threads_with_room(double work_bytes) {
  if (std::isinf(mapping_limit())) return HUGE_VAL;
  return (mapping_limit() - static_cast<double>(usage().PagefileUsage) - work_bytes) /
         kThreadDataBytes;
}

// Large pages need a privilege that users do not have.
void prefer_huge_pages(void* /*first*/, std::size_t /*bytes*/) {}

// They would stay committed.
void release_zeros(void* /*first*/, std::size_t /*bytes*/) {}

}  // namespace eigenpca
