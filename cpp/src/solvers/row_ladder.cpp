#include "solvers/row_ladder.hpp"

#include <algorithm>
#include <stdexcept>

#include "platform/memory.hpp"
#include "solvers/cost_model.hpp"
#include "solvers/routes.hpp"
#include "solvers/row_check.hpp"

namespace eigenpca {
namespace {

using Reason = Failure::Reason;

// A named Krylov solver hands over only once it has cost this many times the direct route, and this
// many flops.
constexpr double kNamedPatience = 10;
constexpr double kNamedLeastBudget = 1e10;

bool is_direct(Route route) { return route != Route::lanczos_on_rows && route != Route::deflation; }

bool may_blame_precision(const Failure& failure) {
  return failure.reason != Reason::too_slow && failure.reason != Reason::too_large;
}

}  // namespace

RowLadder::RowLadder(const Job& job, Solver named, Team& team)
    : job_(job),
      named_(named),
      team_(team),
      direct_bytes_(cost::direct_bytes(job)),
      direct_fits_(job.can_form(job.is_wide()) && fits_in_memory(direct_bytes_)),
      likely_(job.can_form(job.is_wide()) ? cost::likely_precision(job, job.is_wide()) : kFloat64),
      made_(job, team) {
  team.leave_free(direct_fits_ ? direct_bytes_ : cost::lanczos_bytes(job));
}

Rung RowLadder::first() {
  if (named_ == Solver::svd) return {Route::svd};
  if (names_eigensolver()) {
    const bool transposed = named_ == Solver::gram;
    return {Route::eigensolver, transposed, first_precision(transposed)};
  }
  if (prefers_rows(cost::precision_on_rows(job_))) {
    if (const Rung rung = on_rows(); prefers_rows(rung.precision)) return rung;
  }
  return form_and_choose(job_.is_wide(), first_precision(job_.is_wide()));
}

const Forecast* RowLadder::forecast(bool transposed, double flops) {
  std::optional<Forecast>& own = forecasts_[transposed ? 1 : 0];
  // Where M'M does not fit in memory, the sample may not either.
  if (!own && direct_fits_ && job_.can_form(transposed))
    own = Forecast::of(job_, transposed, flops, team_);
  return own ? &*own : nullptr;
}

Rung RowLadder::on_rows() {
  const Precision likely = cost::precision_on_rows(job_);
  const Forecast* foreseen = forecast(job_.is_wide(), cost::run_on_rows(job_, likely, 0));
  const bool is_steep = foreseen != nullptr && foreseen->is_too_steep_for_float32();
  return {Route::lanczos_on_rows, job_.is_wide(), is_steep ? kFloat64 : likely};
}

// The precision to form in is foreseen only where the choice hangs on it.
bool RowLadder::prefers_rows(const Precision& precision) {
  if (named_ == Solver::krylov || !direct_fits_) return true;
  const bool wide = job_.is_wide();
  const std::optional<Forecast>& foreseen = forecasts_[wide ? 1 : 0];
  const auto beats = [&](const Precision& forming) {
    return cost::prefers_lanczos_on_rows(job_, precision, forming,
                                         foreseen && foreseen->is_flat() ? 1 : 0);
  };
  if (likely_ != kFloat32) return beats(likely_);
  return beats(cost::may_round(job_.rows, wide) ? kInt16 : kFloat32) ||
         (beats(kFloat64) && beats(first_precision(wide)));
}

Precision RowLadder::first_precision(bool transposed) {
  std::optional<Precision>& first = first_precisions_[transposed ? 1 : 0];
  if (first) return *first;
  if (!job_.can_form(transposed)) return kFloat64;
  first = transposed == job_.is_wide() ? likely_ : cost::likely_precision(job_, transposed);
  if (*first != kFloat32) return *first;
  const double width = transposed ? job_.rows.n_rows() : job_.rows.cols();
  if (const Forecast* foreseen = forecast(transposed, kFloat32.cost * job_.rows.cells() * width))
    first = foreseen->precision_to_form();
  return *first;
}

Rung RowLadder::form_and_choose(bool transposed, const Precision& precision) {
  const Rung by_eigensolver{Route::eigensolver, transposed, precision};
  if (names_eigensolver()) return by_eigensolver;
  const NormalMatrix* normal = made_.normal_matrix(transposed, precision);
  if (normal == nullptr || !cost::prefers_lanczos_on_matrix(normal->lower, job_.request))
    return by_eigensolver;
  return {Route::lanczos_on_matrix, transposed, precision,
          cost::copy_precision(normal->lower, job_.request)};
}

std::optional<Rung> RowLadder::after(const Rung& rung, const Failure& failure) {
  if (is_direct(rung.route) && !direct_fits_) return on_rows();
  if (failure.reason == Reason::too_costly || failure.reason == Reason::cut_across)
    return form_and_choose(job_.is_wide(), first_precision(job_.is_wide()));
  switch (rung.route) {
    case Route::lanczos_on_rows:
      return after_lanczos_on_rows(rung, failure);
    case Route::lanczos_on_matrix:
    case Route::eigensolver:
    case Route::refinement:
      return after_route_on_normal_matrix(rung, failure);
    case Route::deflation:
      if (direct_fits_) return Rung{Route::svd};
      break;
    case Route::svd:
    case Route::all_eigenvectors:
      break;
  }
  return std::nullopt;
}

std::optional<Rung> RowLadder::after_lanczos_on_rows(const Rung& rung, const Failure& failure) {
  if (rung.precision.is_coarse() && may_blame_precision(failure)) {
    const Precision& finer = *rung.precision.finer;
    return prefers_rows(finer) ? Rung{rung.route, rung.transposed, finer}
                               : form_and_choose(rung.transposed, first_precision(rung.transposed));
  }
  if (!direct_fits_ && failure.reason == Reason::too_large) return std::nullopt;
  if (!direct_fits_ || (failure.reason == Reason::too_inexact && cost::prefers_deflation(job_))) {
    return Rung{Route::deflation, rung.transposed};
  }
  // What was too steep for Lanczos in float64 is too steep to form in less.
  const bool is_too_steep = likely_.is_coarse() && failure.reason == Reason::too_inexact;
  return form_and_choose(rung.transposed,
                         is_too_steep ? kFloat64 : first_precision(rung.transposed));
}

Rung RowLadder::after_route_on_normal_matrix(const Rung& rung, const Failure& failure) {
  const bool by_lanczos = rung.route == Route::lanczos_on_matrix;
  const bool too_inexact = failure.reason == Reason::too_inexact;
  // A coarse M'M leaves a count undecided whatever the copy.
  const bool blames_copy =
      !failure.is_of_matrix && (failure.reason != Reason::undecided || !rung.precision.is_coarse());
  if (rung.copy_precision.is_coarse() && may_blame_precision(failure) && blames_copy) {
    return {rung.route, rung.transposed, rung.precision, *rung.copy_precision.finer};
  }
  const bool few_to_mend =
      too_inexact && cost::prefers_refinement(failure.n_trusted, failure.n_pairs);
  if (rung.precision.is_coarse() && may_blame_precision(failure) && !few_to_mend) {
    return form_and_choose(rung.transposed, *rung.precision.finer);
  }
  if (by_lanczos) return {Route::eigensolver, rung.transposed, rung.precision};
  if (rung.route == Route::eigensolver && too_inexact)
    return {Route::refinement, rung.transposed, rung.precision};
  return {Route::svd};
}

std::optional<Failure> RowLadder::obstacle(const Rung& rung) const {
  const auto too_large = [&](double bytes) {
    return Failure{Reason::too_large, 0, 0, bytes, job_.description()};
  };
  if (!is_direct(rung.route)) {
    const double bytes = cost::lanczos_bytes(job_);
    // That estimate is generous. Where the direct routes fit, the basis is tried before they are.
    if (direct_fits_ || fits_in_memory(bytes)) return std::nullopt;
    return too_large(std::min(bytes, direct_bytes_));
  }
  if (!job_.can_form(job_.is_wide())) return Failure{Reason::cut_across};
  if (!direct_fits_) return too_large(direct_bytes_);
  const Index side = rung.transposed ? job_.rows.n_rows() : job_.rows.cols();
  if (rung.route == Route::eigensolver && side > job_.short_side() &&
      (side > tuning.longest_named_side || !fits_in_memory(cost::direct_bytes(side)))) {
    return Failure{Reason::too_costly};
  }
  if (rung.route == Route::eigensolver && !job_.can_form(rung.transposed))
    return Failure{Reason::cut_across};
  return std::nullopt;
}

double RowLadder::budget_on_rows() const {
  if (!direct_fits_) return HUGE_VAL;
  // Only a flat spectrum makes it give up, and that slows Lanczos on the matrix too.
  const double direct = cost::forming_and_decomposing(
      job_, first_precisions_[job_.is_wide() ? 1 : 0].value_or(likely_), 1);
  return named_ == Solver::krylov ? std::max(kNamedPatience * direct, kNamedLeastBudget) : direct;
}

Outcome RowLadder::attempt(const Rung& rung) {
  if (std::optional<Failure> failure = obstacle(rung)) return std::move(*failure);
  switch (rung.route) {
    case Route::lanczos_on_rows:
      return lanczos_on_rows(job_, made_.scaled_matrix(), rung.precision, budget_on_rows(), team_);
    case Route::lanczos_on_matrix:
      if (const NormalMatrix* normal = made_.normal_matrix(rung.transposed, rung.precision)) {
        const double budget =
            eigenpairs_cost(normal->lower.rows(), cost::expected_count(job_.request));
        return lanczos_on_matrix(job_, *normal, rung.copy_precision, budget, team_);
      }
      return Failure{Reason::overflow};
    case Route::eigensolver:
      if (const auto* decomposed = made_.tridiagonalised(rung.transposed, rung.precision)) {
        return eigensolver(job_, *decomposed, team_);
      }
      return Failure{Reason::overflow};
    case Route::refinement:
      if (auto decomposed = made_.take_tridiagonalised(rung.transposed, rung.precision)) {
        return refinement(job_, std::move(*decomposed), made_.scaled_matrix(), team_);
      }
      return Failure{Reason::overflow};
    case Route::deflation:
      return deflation(job_, made_.scaled_matrix(), team_);
    case Route::svd:
      made_.drop_normal_matrix();
      return svd(job_, made_.scaled_matrix(), team_);
    case Route::all_eigenvectors:
      break;
  }
  throw std::logic_error("that route is not for rows");
}

Verdict RowLadder::verify(const Spectrum& spectrum) {
  return check_against_rows(job_, spectrum, made_.kept_normal_matrix(), team_);
}

}  // namespace eigenpca
