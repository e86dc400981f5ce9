// What one core of this machine can do, for the benchmark to compare against. Each call runs on the
// caller's thread; machine.py runs one on every core at once. Built with -march=native.
#include <cstddef>
#include <cstdint>

namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

using Doubles = double __attribute__((vector_size(kVectorBytes)));
using Words = std::uint64_t __attribute__((vector_size(kVectorBytes), aligned(8)));

// Enough independent sums to fill the pipelines, and few enough for 16 registers.
constexpr int kChains = 12;

}  // namespace

// Returns the number of float64 operations done.
extern "C" double multiply_add(std::int64_t rounds, double* sink) {
  Doubles sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = Doubles{} + *sink + i;
  for (std::int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Doubles& sum : sums) sum = sum * 0.5 + 1.0;
  }
  for (const Doubles& sum : sums) *sink += sum[0];
  return 2.0 * kChains * kVectorBytes / sizeof(double) * static_cast<double>(rounds);
}

// Reads four stretches abreast, which draws more from memory than one does.
extern "C" std::uint64_t read_memory(const void* first, std::size_t bytes) {
  const auto* words = static_cast<const Words*>(first);
  const std::size_t quarter = bytes / sizeof(Words) / 4;
  Words sum{};
  for (std::size_t i = 0; i < quarter; ++i) {
    sum += words[i] + words[quarter + i] + words[2 * quarter + i] + words[3 * quarter + i];
  }
  return sum[0];
}
