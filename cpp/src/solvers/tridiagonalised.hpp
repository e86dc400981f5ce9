// A normal matrix in tridiagonal form: all its values, and the means to any of its vectors.
#pragma once

#include <memory>

#include "linalg/decompositions.hpp"
#include "solvers/normal_matrix.hpp"

namespace eigenpca {

struct Tridiagonalised {
  Tridiagonalised(const Job& job, NormalMatrix given, Team& team);

  Index size() const { return eigen->values().size(); }

  // Without its triangle, unless the check may want that in place of the rows.
  NormalMatrix normal;
  std::unique_ptr<const SymmetricEigen> eigen;
  Vector values;        // one for each column of M; 0 past A's greatest rank
  Index n_trusted = 0;  // how many leading pairs keep the contract despite normal.error
};

}  // namespace eigenpca
