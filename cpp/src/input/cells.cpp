#include "input/cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "kernels/dispatch.hpp"

namespace eigenpca {
namespace {

// Any byte but 0 is true, which C++'s bool does not promise.
struct Flag {
  std::uint8_t byte;
  explicit operator float() const { return byte != 0 ? 1 : 0; }
};

// The upper half of a float.
struct Brain {
  std::uint16_t bits;
  explicit operator float() const {
    const std::uint32_t wide = std::uint32_t{bits} << 16;
    float value = 0;
    std::memcpy(&value, &wide, sizeof value);
    return value;
  }
};

// It holds what a frame's 64-bit integers and doubles need together, on every system.
struct Pair {
  double nearest, remainder;
};

// Calls action(Stored{}) with the C++ type that holds one cell.
template <class Action>
auto with_type(Type type, const Action& action) {
  switch (type) {  // clang-format off
    case Type::boolean: return action(Flag{});
    case Type::int8: return action(std::int8_t{});
    case Type::uint8: return action(std::uint8_t{});
    case Type::int16: return action(std::int16_t{});
    case Type::uint16: return action(std::uint16_t{});
    case Type::int32: return action(std::int32_t{});
    case Type::uint32: return action(std::uint32_t{});
    case Type::int64: return action(std::int64_t{});
    case Type::uint64: return action(std::uint64_t{});
    case Type::float16: return action(Eigen::half{});
    case Type::float32: return action(float{});
    case Type::float64: return action(double{});
    case Type::long_double: return action(0.0L);
    case Type::bfloat16: return action(Brain{});
    case Type::double_pair: return action(Pair{});
  }  // clang-format on
  throw std::invalid_argument("unknown number type");
}

template <class Stored>
Stored load(const char* cell, bool byte_swapped) {
  std::array<char, sizeof(Stored)> bytes;
  std::memcpy(bytes.data(), cell, sizeof(Stored));
  if (byte_swapped) std::reverse(bytes.begin(), bytes.end());
  if (byte_swapped && std::is_same_v<Stored, Pair>)
    std::rotate(bytes.begin(), bytes.begin() + sizeof(Stored) / 2, bytes.end());
  Stored value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof(Stored));
  return value;
}

template <class T, class Stored>
T nearest(Stored value) {
  if constexpr (std::is_arithmetic_v<Stored>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<Stored, Pair>) {
    return static_cast<T>(value.nearest);
  } else {
    return static_cast<float>(value);
  }
}

template <class Stored>
double remainder(Stored value) {
  const auto rounded = nearest<double>(value);
  if constexpr (std::is_same_v<Stored, long double>) {
    return std::isfinite(rounded) ? static_cast<double>(value - rounded) : 0;
  } else if constexpr (std::is_same_v<Stored, Pair>) {
    return std::isfinite(rounded) ? value.remainder : 0;
  } else if constexpr (std::is_integral_v<Stored> && sizeof(Stored) == 8) {
    const Stored low_bits = value & 0x7FF;  // what is left has at most 53 bits
    return (static_cast<double>(value - low_bits) - rounded) + static_cast<double>(low_bits);
  } else {
    return 0;
  }
}

}  // namespace

Index size_of(Type type) {
  return with_type(type, [](auto cell) { return static_cast<Index>(sizeof cell); });
}

double epsilon_of(Type type) {
  if (type == Type::float16) return 0x1p-10;         // Eigen 3.4 has it wrong
  if (type == Type::double_pair) return 0x1p-63;     // as for 64 bits
  if (type == Type::bfloat16) type = Type::float32;  // it gives the model of its float32 copy
  return with_type(type, [](auto cell) {
    return nearest<double>(std::numeric_limits<decltype(cell)>::epsilon());
  });
}

template <class T>
bool read_line(const Line& line, Index count, T* out, Part part) {
  static_assert(static_cast<int>(Type::float64) == static_cast<int>(kernels::Cell::float64));
  if (part == Part::nearest && !line.byte_swapped && !is_long_float(line.type) &&
      line.stride == size_of(line.type)) {
    const auto cell = line.type == Type::bfloat16 ? kernels::Cell::bfloat16
                                                  : static_cast<kernels::Cell>(line.type);
    return kernels::active<T>().convert(line.first, cell, count, out);
  }
  const char* const first = static_cast<const char*>(line.first);
  with_type(line.type, [=](auto cell) {
    using Stored = decltype(cell);
    if (part == Part::remainder) {
      for (Index i = 0; i < count; ++i) {
        out[i] =
            static_cast<T>(remainder(load<Stored>(first + i * line.stride, line.byte_swapped)));
      }
    } else {
      for (Index i = 0; i < count; ++i) {
        out[i] = nearest<T>(load<Stored>(first + i * line.stride, line.byte_swapped));
      }
    }
  });
  return is_integer(line.type) && size_of(line.type) <= 2;
}

template bool read_line(const Line&, Index, float*, Part);
template bool read_line(const Line&, Index, double*, Part);

}  // namespace eigenpca
