// Numbers that are the same with every compiler and standard library.
#pragma once

#include <cstdint>
#include <random>

namespace eigenpca::test {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  // In [-1, 1).
  double next() { return static_cast<double>(engine_() >> 11) * 0x1p-52 - 1; }
  int below(int end) { return static_cast<int>(engine_() % end); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace eigenpca::test
