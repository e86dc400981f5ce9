// The copy of the rows that a method which fits many times over may change.
#pragma once

#include <string>

#include "eigenpca/options.hpp"
#include "input/shift.hpp"

namespace eigenpca {

// X less its columns' means, taken over the cells that are not NaN and before any rounding, so that
// timestamps keep their digits. With `scale`, a column that only rounding varies is made constant:
// once it is centred, nothing shows that it should not be scaled up.
struct WorkingCopy {
  // `method` names the caller in messages.
  WorkingCopy(const Input& X, bool scale, const std::vector<std::string>& names,
              const std::string& method);

  Matrix rows;
  Shift mean;
  std::vector<Index> given_cols;  // each column's place in X: those with no known cell are left out
};

// Options for one fit of many, which repeats the outer progress so that it can be interrupted.
Options inner_options(bool scale, int threads, const Progress& progress, const Index& done,
                      Index total);

}  // namespace eigenpca
