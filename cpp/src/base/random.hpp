// Random numbers that repeat on every platform, which the standard's distributions do not promise.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace eigenpca {

// Steele, Lea and Flood's SplitMix (2014). Its state is one word, so it costs nothing to start.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed = 0) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t word = state_ += 0x9E3779B97F4A7C15;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
    return word ^ (word >> 31);
  }

  // Makes all that follows depend on this number too.
  RandomStream& stir(double number) {
    std::uint64_t word = 0;
    std::memcpy(&word, &number, sizeof word);
    state_ = bits() ^ word;
    return *this;
  }

  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  // Uniform, with mean 0 and variance 1.
  double standard_uniform() { return std::sqrt(12.0) * (uniform() - 0.5); }

  // Fisher and Yates by hand: std::shuffle gives another order with each standard library.
  template <class T>
  void shuffle(T* items, std::ptrdiff_t count) {
    for (std::ptrdiff_t i = count - 1; i > 0; --i) {
      std::swap(items[i],
                items[static_cast<std::ptrdiff_t>(uniform() * static_cast<double>(i + 1))]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace eigenpca
