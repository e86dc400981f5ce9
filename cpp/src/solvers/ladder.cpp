// From the cheapest route to the surest:
//   Lanczos on the rows, in float32 and then float64, where few components of much data are wanted;
//   the covariance or Gram matrix, in float32 and then float64, with its small pairs refined;
//   Lanczos with deflation, where that matrix would be too large.
#include <limits>
#include <string>

#include "solvers/memory.hpp"
#include "solvers/solvers.hpp"

namespace eigenpca {
namespace {

// A named Krylov solver may cost this many times the dense route before it hands over.
constexpr double kPatience = 10;

double dense_bytes(const Problem& problem) {
  return cost::dense_bytes(problem.short_side(), cost::first_count(problem.request),
                           problem.rows.cols());
}

void require_room_for_lanczos(const Problem& problem) {
  const Request& request = problem.request;
  const Index count = request.count.value_or(1);
  const double bytes = cost::lanczos_bytes(cost::on_rows(problem, Precision::float64, count), count,
                                           problem.rows.cols());
  if (fits_in_memory(bytes)) return;
  refuse_size(std::min(bytes, dense_bytes(problem)),
              "finding " + std::to_string(count) + " components of " +
                  std::to_string(problem.rows.count()) + " x " +
                  std::to_string(problem.rows.cols()) + " data",
              "ask for fewer with n_components");
}

// Raises `precision` if float32 proves too coarse, since it would be for the next rung too.
std::optional<Spectrum> try_rows(Problem& problem, Precision& precision, double patience,
                                 bool must_succeed) {
  const auto attempt = [&] {
    return solve_krylov(problem, precision,
                        must_succeed ? std::numeric_limits<double>::infinity()
                                     : patience * cost::normal_equations(problem, precision));
  };
  KrylovResult result = attempt();
  if (result.ending == Ending::too_inexact && precision == Precision::float32) {
    precision = Precision::float64;
    result = attempt();
  }
  if (result.ending == Ending::converged) return std::move(result.spectrum);
  if (must_succeed || (result.ending == Ending::too_inexact && cost::prefers_deflation(problem))) {
    return solve_deflated(problem);
  }
  return std::nullopt;
}

bool uses_gram(const Problem& problem, Solver first) {
  const Rows& rows = problem.rows;
  if (first == Solver::gram && cost::affords_long_side(rows.count())) return true;
  if (first == Solver::covariance && cost::affords_long_side(rows.cols())) return false;
  return problem.is_wide() || (first == Solver::gram && rows.count() == rows.cols());
}

}  // namespace

Spectrum solve(Problem& problem, Solver first) {
  const bool transposed = uses_gram(problem, first);
  Precision precision = cost::first_precision(problem, transposed);
  const bool dense_fits = fits_in_memory(dense_bytes(problem));
  if (!dense_fits) require_room_for_lanczos(problem);
  if (dense_fits && first == Solver::svd) return solve_svd(problem);

  const bool named = first == Solver::krylov;
  if (!dense_fits ||
      ((named || first == Solver::automatic) && !problem.request.needs_whole_spectrum() &&
       cost::prefers_lanczos_on_rows(problem, precision))) {
    auto found = try_rows(problem, precision, named ? kPatience : 1, !dense_fits);
    if (found) return std::move(*found);
  }
  const Decomposition way = named                        ? Decomposition::lanczos
                            : first == Solver::automatic ? Decomposition::cheapest
                                                         : Decomposition::dense;
  auto found = solve_normal_equations(problem, transposed, precision, way);
  if (!found) found = solve_normal_equations(problem, transposed, Precision::float64, way);
  return std::move(found.value());
}

}  // namespace eigenpca
