#include "platform/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <memory>

#include "platform/cgroup.hpp"

namespace eigenpca {
namespace {

// With glibc's arena.
constexpr double kThreadAddressBytes = kThreadDataBytes + 72e6;

double limit_on(int resource) {
  rlimit limit{};
  const bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return is_set ? static_cast<double>(limit.rlim_cur) : HUGE_VAL;
}

bool has_mapping_limit() {
  return std::isfinite(std::min(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA)));
}

// What the process holds already, in bytes; 0 where the system does not tell.
struct Usage {
  double address_space = 0;
  double data = 0;      // private writable mappings
  double resident = 0;  // without the pages of files, which can be dropped
};

Usage usage() {
  std::array<unsigned long, 6> pages{};  // size, resident, shared, text, 0, data
  if (std::FILE* file = std::fopen("/proc/self/statm", "re")) {
    for (unsigned long& count : pages) {
      if (std::fscanf(file, "%lu", &count) != 1) break;  // NOLINT(bugprone-unchecked-string-*)
    }
    std::fclose(file);
  }
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  return {page * pages[0], page * pages[5], page * (pages[1] - pages[2])};
}

}  // namespace

double bytes_left_by_system() {
  const Usage used = usage();
  const double physical = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return std::min({std::min(physical, cgroup_limits().memory_bytes) - used.resident,
                   limit_on(RLIMIT_AS) - used.address_space, limit_on(RLIMIT_DATA) - used.data});
}

bool can_map(std::size_t bytes) {
  if (!has_mapping_limit()) return true;
  // Only a writable mapping counts as data.
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

double threads_with_room(double work_bytes) {
  if (!has_mapping_limit()) return HUGE_VAL;
  const Usage used = usage();
  return std::min((limit_on(RLIMIT_AS) - used.address_space - work_bytes) / kThreadAddressBytes,
                  (limit_on(RLIMIT_DATA) - used.data - work_bytes) / kThreadDataBytes);
}

void prefer_huge_pages([[maybe_unused]] void* first, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, first, bytes) != nullptr) {
    madvise(first, bytes - bytes % huge_page, MADV_HUGEPAGE);
  }
#endif
}

void release_zeros(void* first, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, first, bytes) != nullptr)
    madvise(first, bytes - bytes % page, MADV_DONTNEED);
}

}  // namespace eigenpca
