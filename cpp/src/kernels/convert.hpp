// Converts cells of any type, in plain loops that the compiler vectorises for each kernel set.
#pragma once

#include <cstring>
#include <type_traits>

#include "kernels/kernels.hpp"

namespace eigenpca::kernels {
namespace {

template <class To, class From>
To bits_as(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// Adding this to a T of at most a third its size rounds it to a whole number, which the sum's low
// bits then hold in two's complement.
template <class T>
constexpr T kRounder = sizeof(T) == sizeof(float) ? 0x1.8p23 : 0x1.8p52;
template <class T>
constexpr int kWholeBits = sizeof(T) == sizeof(float) ? 22 : 51;

// out = value(cell). Returns the union of the bits of fault(cell).
template <class Stored, class T, class Value, class Fault>
auto convert_each(const void* cells, Index count, T* __restrict out, Value value, Fault fault) {
  decltype(fault(Stored{})) faults = 0;
  for (Index i = 0; i < count; ++i) {
    Stored cell;
    std::memcpy(&cell, static_cast<const char*>(cells) + i * sizeof cell, sizeof cell);
    out[i] = static_cast<T>(value(cell));
    faults |= fault(cell);
  }
  return faults;
}

constexpr auto kItself = [](auto cell) { return cell; };
constexpr auto kNoFault = [](auto) { return 0; };

template <class Stored, class Unsigned, class T>
bool convert_integers(const void* cells, Index count, T* out) {
  constexpr int bits = kWholeBits<T>;
  if constexpr (8 * sizeof(Stored) <= bits) {
    return convert_each<Stored>(cells, count, out, kItself, kNoFault) == 0;
  } else {
    const auto excess = [](Stored cell) -> Unsigned {
      constexpr bool is_signed = !std::is_same_v<Stored, Unsigned>;
      return is_signed ? (static_cast<Unsigned>(cell) + (Unsigned{1} << bits)) >> (bits + 1)
                       : static_cast<Unsigned>(cell) >> bits;
    };
    if constexpr (sizeof(Stored) == sizeof(double)) {
      // Before AVX-512, no vector instruction converts 64-bit integers.
      const auto small = [](Stored cell) {
        return bits_as<double>(bits_as<Unsigned>(kRounder<double>) + cell) - kRounder<double>;
      };
      if (convert_each<Stored>(cells, count, out, small, excess) == 0) return true;
    }
    return convert_each<Stored>(cells, count, out, kItself, excess) == 0;
  }
}

template <class Stored, class Unsigned, class T>
bool convert_reals(const void* cells, Index count, T* out) {
  const auto fault = [](Stored cell) -> Unsigned {
    constexpr int bits = sizeof(Stored) < sizeof(T) ? kWholeBits<Stored> : kWholeBits<T>;
    constexpr auto reach = static_cast<Stored>(std::int64_t{1} << bits);
    const Stored low = cell < reach ? cell : reach;
    const Stored within = low > -reach ? low : -reach;
    // The shift drops the sign of -0.
    return bits_as<Unsigned>(((within + kRounder<Stored>)-kRounder<Stored>)-cell) << 1;
  };
  return convert_each<Stored>(cells, count, out, kItself, fault) == 0;
}

// The fields move to float32's places, and the exponent's bias from 15 to 127. A subnormal number
// is first given a leading 1, which is then subtracted.
inline float from_half(std::uint16_t cell) {
  constexpr std::int32_t unit = 1 << 23;  // of the exponent
  const std::int32_t size = (cell & 0x7FFF) << 13;
  const std::int32_t is_subnormal = size < unit ? -1 : 0;
  const std::int32_t is_special = size >= 31 * unit ? -1 : 0;
  const std::int32_t moved = size + 112 * unit + (is_special & 112 * unit) + (is_subnormal & unit);
  const float value = bits_as<float>(moved) - bits_as<float>(is_subnormal & 113 * unit);
  return bits_as<float>(bits_as<std::uint32_t>(value) | (cell & 0x8000U) << 16);
}

template <class T>
bool convert(const void* cells, Cell type, Index count, T* out) {
  using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;
  // Any byte but 0 is true, which C++'s bool does not promise.
  const auto flag = [](uint8_t cell) { return cell != 0 ? 1 : 0; };
  const auto half = [](uint16_t cell) { return from_half(cell); };
  const auto brain = [](uint16_t cell) { return bits_as<float>(uint32_t{cell} << 16); };
  switch (type) {  // clang-format off
    case Cell::boolean: return convert_each<uint8_t>(cells, count, out, flag, kNoFault) == 0;
    case Cell::int8: return convert_integers<std::int8_t, uint8_t>(cells, count, out);
    case Cell::uint8: return convert_integers<uint8_t, uint8_t>(cells, count, out);
    case Cell::int16: return convert_integers<std::int16_t, uint16_t>(cells, count, out);
    case Cell::uint16: return convert_integers<uint16_t, uint16_t>(cells, count, out);
    case Cell::int32: return convert_integers<std::int32_t, uint32_t>(cells, count, out);
    case Cell::uint32: return convert_integers<uint32_t, uint32_t>(cells, count, out);
    case Cell::int64: return convert_integers<std::int64_t, uint64_t>(cells, count, out);
    case Cell::uint64: return convert_integers<uint64_t, uint64_t>(cells, count, out);
    case Cell::float16: convert_each<uint16_t>(cells, count, out, half, kNoFault); break;
    case Cell::bfloat16: convert_each<uint16_t>(cells, count, out, brain, kNoFault); break;
    case Cell::float32: return convert_reals<float, uint32_t>(cells, count, out);
    case Cell::float64: return convert_reals<double, uint64_t>(cells, count, out);
  }  // clang-format on
  return false;
}

}  // namespace
}  // namespace eigenpca::kernels
