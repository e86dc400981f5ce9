// A libFuzzer target for the readers of models and accumulators. It needs no corpus to start from.
// Each input is read as it is, and if that fails, again with its length and checksum made right.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>

#include "exercise.hpp"
#include "random.hpp"
#include "reseal.hpp"

using eigenpca::test::exercise;
using eigenpca::test::kFieldsAt;

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

// Beside libFuzzer's own changes: start again from a valid file, or give a field a new magnitude.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  static const auto samples = eigenpca::test::sample_files();
  eigenpca::test::Random random(seed);
  if (size < kFieldsAt + sizeof(double) || random.below(100) == 0) {
    const std::string& sample = samples[seed % samples.size()];
    return sample.copy(reinterpret_cast<char*>(data), room);
  }
  if (random.below(2) == 0) return LLVMFuzzerMutate(data, size, room);
  const double value = std::ldexp(random.below(8) - 1, random.below(2100) - 1076);
  const int field = random.below(static_cast<int>((size - kFieldsAt) / sizeof value));
  std::memcpy(data + kFieldsAt + field * sizeof value, &value, sizeof value);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  if (!exercise(bytes)) exercise(eigenpca::test::resealed(bytes));
  return 0;
}
