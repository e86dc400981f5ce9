// A point to centre on, held more finely than one double can: a column of timestamps varies by far
// less than the rounding of its mean.
#pragma once

#include <utility>

#include "base/compensated.hpp"
#include "linalg/matrix.hpp"

namespace eigenpca {

// The point high + middle + low. It starts at one of the rows, exactly: `middle` is what a 64-bit
// integer or a long double has beyond its nearest double, and is 0 for other types. Moves leave
// that alone, so that `low` stays as small as the way moved.
struct Shift {
  Vector high, middle, low;

  static Shift zero(Index cols) {
    return {Vector::Zero(cols), Vector::Zero(cols), Vector::Zero(cols)};
  }

  void move(Index col, double step) {
    add_compensated(high[col], low[col], step);
    add_compensated(high[col], low[col], std::exchange(low[col], 0));
  }

  Vector rounded() const { return high + (middle + low); }

  // Part by part, so that the large parts cancel exactly.
  Vector operator-(const Shift& other) const {
    return ((high - other.high) + (middle - other.middle)) + (low - other.low);
  }
};

}  // namespace eigenpca
