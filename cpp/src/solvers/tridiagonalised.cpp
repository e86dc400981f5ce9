#include "solvers/tridiagonalised.hpp"

#include <cmath>
#include <utility>

#include "solvers/spectrum.hpp"

namespace eigenpca {

Tridiagonalised::Tridiagonalised(const Job& job, NormalMatrix given, Team& team)
    : normal(std::move(given)) {
  Matrix lower = std::isfinite(normal.worst_error) ? normal.lower : std::exchange(normal.lower, {});
  eigen = std::make_unique<const SymmetricEigen>(std::move(lower), team.size());
  values = padded(job, eigen->values(), normal.columns.width());
  while (n_trusted < size() && values[n_trusted] > 0 &&
         normal.error <= job.request.contract.tolerance(values[n_trusted], values[0])) {
    ++n_trusted;
  }
}

}  // namespace eigenpca
