#include "solvers/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "eigenpca/errors.hpp"

namespace eigenpca {
namespace {

double memory_limit() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE),
                  static_cast<double>(address_space.rlim_cur));
}

std::string in_bytes(double bytes) {
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), "%.0f bytes (%.1f GB)", bytes, bytes / 1e9);
  return text.data();
}

}  // namespace

bool fits_in_memory(double bytes) {
  constexpr double surely = 1e7;  // small fits are spared the system calls
  return bytes <= surely || bytes <= memory_limit();
}

void refuse_size(double bytes, const std::string& work, const std::string& way_out) {
  throw TooLarge(work + " needs " + in_bytes(bytes) + " of memory, and this process can have " +
                 in_bytes(memory_limit()) + "; " + way_out);
}

}  // namespace eigenpca
