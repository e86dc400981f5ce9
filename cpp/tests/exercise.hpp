// What the fuzzer and the tests of altered files share: files to start from, and a user of them.
#pragma once

#include <string>
#include <vector>

namespace eigenpca::test {

// Small saved models and accumulators, in each form that they can take.
std::vector<std::string> sample_files();

// Loads the bytes as a model or an accumulator, and makes every kind of call on it. Returns whether
// they loaded. Calls may refuse with the documented exceptions; one that gives numbers that are not
// finite, or a file that does not load again, is std::logic_error.
bool exercise(const std::string& bytes);

}  // namespace eigenpca::test
