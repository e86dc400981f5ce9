// Which columns are fitted, and how much each counts. Solvers see only those that are kept.
#pragma once

#include <vector>

#include "linalg/matrix.hpp"

namespace eigenpca {

struct Features {
  // `given` is the option feature_weights. Throws if it is wrong, or if no column is kept.
  Features(const std::vector<double>& given, Index cols,
           const std::vector<Index>& empty_columns = {});

  // The entries for the kept columns. An empty vector stays so.
  Vector of_kept(const Vector& all) const {
    return kept.empty() || all.size() == 0 ? all : Vector(all(kept));
  }
  // Empty if all are 1.
  Vector kept_weights() const;

  Vector weights;           // one for each column, and 0 if it is left out; empty if all are 1
  std::vector<Index> kept;  // empty if all are
};

}  // namespace eigenpca
