// The rows of a stream that were rounded to 16 bits, and a bound on their harm that no later rows
// can break; docs/numerics.md derives it.
//
// The sum then holds (A + R)'(A + R), where R has independent cells of a known variance. That moves
// a value t by a multiple of sqrt(t), so no diagonal bound suits both the large values and the last
// one. The bound holds only in the columns' own units, and a file has no place for it.
#pragma once

#include "linalg/matrix.hpp"

namespace eigenpca {

// Lower bounds for the K leading values of a scatter, which more rows can only raise.
struct ValueFloors {
  double first = 0;
  double last = 0;
  double next = 0;    // the first that is discarded
  double excess = 0;  // the sum of all, each less the last

  ValueFloors times(double factor) const {
    return {factor * first, factor * last, factor * next, factor * excess};
  }
};

struct RoundedRows {
  bool empty() const { return count == 0; }
  void add(const RoundedRows& other);

  // Unless it is empty. For the worst of the K leading pairs: the error over what `rtol` allows,
  // where the scatter has this trace, and further errors of the norm `others`. The next value must
  // stay known too.
  double allowances(const ValueFloors& leading, double trace, double others, double rtol) const;

  Index count = 0;
  double squares = 0;
  Vector variances;  // of a cell of R: for each column, the greatest in any block
};

}  // namespace eigenpca
