#include "solvers/tridiagonalised.hpp"

#include <cmath>
#include <utility>

#include "solvers/spectrum.hpp"

namespace eigenpca {

Tridiagonalised::Tridiagonalised(const Job& job, NormalMatrix given, Team& team)
    : normal(std::move(given)) {
  eigen = std::make_unique<const SymmetricEigen>(normal.lower, team);
  if (!std::isfinite(normal.worst_error)) normal.lower = {};
  values = padded(job, eigen->values(), normal.columns.width());
  n_trusted = normal.n_trusted(values.head(size()), job.request.contract);
}

}  // namespace eigenpca
