// Some failures to map memory end the process instead of throwing. Under a limit on address space,
// the room for those mappings is therefore tried for beforehand.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstddef>

namespace eigenpca {

inline bool can_map(std::size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return true;
  void* room = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

}  // namespace eigenpca
