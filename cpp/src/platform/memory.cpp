#include "platform/memory.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/tuning.hpp"

namespace eigenpca {
namespace {

// Small work is spared the system calls.
constexpr double kSurelyAvailable = 1e7;

std::string in_bytes(double bytes) {
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), "%.0f bytes (%.3g GB)", bytes, bytes / 1e9);
  return text.data();
}

}  // namespace

double available_bytes() { return std::clamp(bytes_left_by_system(), 0.0, tuning.memory_bytes); }

bool fits_in_memory(double bytes) {
  return bytes <= std::min(kSurelyAvailable, tuning.memory_bytes) || bytes <= available_bytes();
}

void refuse_size(double bytes, const std::string& work, const std::string& way_out) {
  throw TooLarge(work + " needs " + in_bytes(bytes) + " of memory, and this process can have " +
                 in_bytes(available_bytes()) + " more; " + way_out);
}

int affordable_threads(int wanted, double work_bytes) {
  if (wanted == 1) return wanted;
  // OpenBLAS keeps a buffer that it has mapped, and the gate asks for space for another all the
  // same.
  const double further = threads_with_room(work_bytes + 2 * kBytesPerLapackThread);
  return static_cast<int>(std::clamp<double>(1 + further / 2, 1, wanted));
}

}  // namespace eigenpca
