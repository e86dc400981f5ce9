// What the processor can do, and how much of it this process may use.
#pragma once

#include <string_view>
#include <thread>

namespace eigenpca {

// Whether it has all these features, named as compilers name them: "avx2 fma".
bool processor_has(std::string_view names);

// Whether adding and converting vectors leaves the multipliers free, as from AMD's Zen 3 on.
bool has_separate_adders();

// As on AMD's processors before that, where 16-bit products are thus no quicker than float32 ones.
bool has_one_integer_multiplier();

// Within the CPU affinity, and a container's quota rounded up.
int usable_cores();

// Linux may leave a new thread waiting on its creator's core for milliseconds, while others idle.
// Afterwards it may run wherever the caller may.
void move_off_this_core(std::thread& thread);

// A hint that this memory is about to be read.
inline void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address);
#endif
}

}  // namespace eigenpca
