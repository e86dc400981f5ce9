// Numbers as messages show them.
#pragma once

#include <array>
#include <cmath>
#include <cstdio>
#include <string>

namespace eigenpca {

inline std::string shown(double number, int digits = 10) {
  if (std::isnan(number)) return "NaN";
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*g", digits, number);
  return text.data();
}

}  // namespace eigenpca
