#include "solvers/ladder.hpp"

#include <stdexcept>
#include <variant>

#include "kernels/dispatch.hpp"
#include "platform/memory.hpp"

namespace eigenpca {
namespace {

using Reason = Failure::Reason;

Attempt attempt_of(const Rung& rung, std::string outcome) {
  const auto as = [&](Solver solver, std::string method) {
    return Attempt{solver, rung.precision.name, std::move(method), std::move(outcome)};
  };
  const std::string matrix = rung.transposed ? "the Gram matrix" : "the covariance";
  const Solver direct = rung.transposed ? Solver::gram : Solver::covariance;
  switch (rung.route) {  // clang-format off
    case Route::lanczos_on_rows: return as(Solver::krylov, "Lanczos on the rows");
    case Route::lanczos_on_matrix: return as(Solver::krylov, "Lanczos on " + matrix + " in " + rung.copy_precision.name);
    case Route::eigensolver: return as(direct, "eigenvectors of " + matrix);
    case Route::refinement: return as(Solver::svd, "refinement of the small pairs");
    case Route::deflation: return as(Solver::krylov, "Lanczos with deflation");
    case Route::svd: return as(Solver::svd, "QR and SVD of the rows");
    case Route::all_eigenvectors: return as(direct, "all eigenvectors of " + matrix);
  }  // clang-format on
  return {};
}

std::string described(const Failure& failure) {
  switch (failure.reason) {  // clang-format off
    case Reason::too_slow: return "converged too slowly";
    case Reason::too_inexact: return "too inexact from component " + std::to_string(failure.n_trusted + 1) + " on";
    case Reason::undecided: return "too inexact to count the components";
    case Reason::overflow: return "overflowed";
    case Reason::too_large: return "too large for memory";
    case Reason::too_costly: return "too costly on the long side";
    case Reason::cut_across: return "the chunks are cut the other way";
    case Reason::failed_check: return "failed the check: " + failure.detail;
  }  // clang-format on
  return {};
}

[[noreturn]] void give_up(const Failure& failure, const std::vector<Attempt>& attempts) {
  if (failure.reason == Reason::too_large) {
    refuse_size(failure.bytes, failure.detail,
                "ask for fewer with n_components, or for less of the variance");
  }
  std::string message = "no route could keep the accuracy contract";
  if (failure.n_trusted > 0) {
    message += ", though n_components=" + std::to_string(failure.n_trusted) + " could be given";
  }
  for (const Attempt& attempt : attempts) {
    message += "; " + attempt.method + " (" + attempt.precision + ") " + attempt.outcome;
  }
  throw std::runtime_error(message);
}

// The last failure, if it reaches the top.
std::variant<Solution, Failure> climb(Ladder& ladder, std::vector<Attempt>& attempts) {
  for (Rung rung = ladder.first();;) {
    Outcome outcome = ladder.attempt(rung);
    if (Spectrum* spectrum = std::get_if<Spectrum>(&outcome)) {
      Verdict verdict = ladder.verify(*spectrum);
      if (verdict.breach.empty()) {
        const Solver solver = attempts.emplace_back(attempt_of(rung, "accepted")).solver;
        const double estimate = std::max(spectrum->error_estimate, verdict.worst_error);
        return Solution{std::move(*spectrum),
                        {solver, rung.precision.name, kernels::active_set().name, 0, estimate,
                         std::move(attempts)}};
      }
      Failure refused{Reason::failed_check, 0, 0, 0, std::move(verdict.breach)};
      refused.is_of_matrix = !spectrum->unsure.empty();
      outcome = std::move(refused);
    }
    const Failure& failure = std::get<Failure>(outcome);
    attempts.push_back(attempt_of(rung, described(failure)));
    const std::optional<Rung> next = ladder.after(rung, failure);
    if (!next) return failure;
    rung = *next;
  }
}

}  // namespace

Solution climb(Ladder& ladder) {
  std::vector<Attempt> attempts;
  auto end = climb(ladder, attempts);
  if (const Failure* failure = std::get_if<Failure>(&end)) give_up(*failure, attempts);
  return std::get<Solution>(std::move(end));
}

std::optional<Solution> try_to_climb(Ladder& ladder) {
  std::vector<Attempt> attempts;
  auto end = climb(ladder, attempts);
  if (Solution* solution = std::get_if<Solution>(&end)) return std::move(*solution);
  return std::nullopt;
}

}  // namespace eigenpca
