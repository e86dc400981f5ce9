// The arithmetic that products are taken in. Their sums always end in float64.
#pragma once

#include <cstdint>
#include <limits>

namespace eigenpca {

// The unit roundoff: the largest relative error of one rounding.
template <class T>
constexpr double kRoundoff = std::numeric_limits<T>::epsilon() / 2;

// The ladder climbs from one to the next by `finer`. The cost model picks the first, and the passes
// pick their kernels by `kind`.
struct Precision {
  enum class Kind : std::uint8_t { integer, int16, float32, float64 };

  Kind kind;
  const char* name;
  double roundoff;         // of its floating-point sums; 0 if all is exact
  double cost;             // of one product, as a multiple of float64's
  const Precision* finer;  // what to try when this is too coarse; null if nothing is finer

  bool is_coarse() const { return finer != nullptr; }
  bool operator==(const Precision& other) const { return kind == other.kind; }
  bool operator!=(const Precision& other) const { return kind != other.kind; }
};

inline constexpr Precision kFloat64{Precision::Kind::float64, "float64", kRoundoff<double>, 1,
                                    nullptr};
inline constexpr Precision kFloat32{Precision::Kind::float32, "float32", kRoundoff<float>, 0.5,
                                    &kFloat64};
// Cells rounded to 16 bits. It only forms the covariance; passes/rounding_error.hpp has its error.
inline constexpr Precision kInt16{Precision::Kind::int16, "int16", kRoundoff<float>, 0.35,
                                  &kFloat32};
inline constexpr Precision kInteger{Precision::Kind::integer, "integer", 0, 0.3, nullptr};

// Calls action(T{}) with the floating-point type that carries a precision's products.
template <class Action>
auto with_real(const Precision& precision, const Action& action) {
  switch (precision.kind) {
    case Precision::Kind::int16:
    case Precision::Kind::float32:
      return action(float{});
    case Precision::Kind::integer:
    case Precision::Kind::float64:
      break;
  }
  return action(double{});
}

}  // namespace eigenpca
