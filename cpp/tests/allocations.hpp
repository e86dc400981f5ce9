// Sees every allocation of the calling thread, in the library too. Eigen calls malloc rather than
// operator new, so it is malloc that is watched. Where it cannot be, the test is skipped.
#pragma once

#include <functional>

namespace eigenpca::test {

long count_allocations(const std::function<void()>& action);

// Lets `spared` allocations succeed, and the next one fail. Returns whether that one was reached.
bool run_short_of_memory(long spared, const std::function<void()>& action);

}  // namespace eigenpca::test
