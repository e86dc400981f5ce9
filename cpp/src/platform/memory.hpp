// How much memory this process can still have, so that work which cannot fit is refused beforehand.
#pragma once

#include <cstddef>
#include <new>
#include <string>

#include "eigenpca/errors.hpp"

namespace eigenpca {

// OpenBLAS maps a buffer and a stack for each thread that works in it, and exits if it cannot.
constexpr std::size_t kBytesPerLapackThread = std::size_t{48} << 20;
// A thread's stack, its first buffers and one of OpenBLAS's.
constexpr double kThreadDataBytes = 24e6 + kBytesPerLapackThread;

double available_bytes();

bool fits_in_memory(double bytes);

// Throws TooLarge: "<work> needs <bytes>, ...; <way_out>".
[[noreturn]] void refuse_size(double bytes, const std::string& work, const std::string& way_out);

// As many of the wanted threads as fit in half of what is left once the work has had its bytes; at
// least 1.
int affordable_threads(int wanted, double work_bytes);

// Each system has its own of the rest. A limit on mappings is `ulimit -v` or `-d`, or on Windows a
// job's: under it, stacks and the allocator's arenas count even while untouched.

// The least that is left under each limit: the machine's memory, a container's, and that on
// mappings.
double bytes_left_by_system();

// Some failures to map memory end the process instead of throwing: those of a thread's stack, and
// of OpenBLAS's buffers. Under a limit on mappings, this tries such a mapping beforehand.
bool can_map(std::size_t bytes);

// How many more threads the limit on mappings has room for beside the work; infinite without one.
double threads_with_room(double work_bytes);

// Asks for huge pages behind a large fresh allocation: touching small ones first costs more than
// most passes over it.
void prefer_huge_pages(void* first, std::size_t bytes);

// Gives back the whole pages among these zeros, which nothing will need. They can still be used.
void release_zeros(void* first, std::size_t bytes);

}  // namespace eigenpca
