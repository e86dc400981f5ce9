#include "solvers/row_ladder.hpp"

#include <algorithm>
#include <string>

#include "passes/probe.hpp"
#include "passes/products.hpp"
#include "platform/memory.hpp"
#include "solvers/cost_model.hpp"

namespace eigenpca {
namespace {

using Reason = Failure::Reason;

// A named Krylov solver hands over only once it has cost this many times the dense route, and this
// many flops.
constexpr double kNamedPatience = 10;
constexpr double kNamedLeastBudget = 1e10;
constexpr Index kMostProbedVectors = 2 * kProbes;

bool runs_on_rows(Route route) {
  return route == Route::lanczos_on_rows || route == Route::deflation;
}

std::string work_of(const Job& job) {
  const std::string count = job.request.count ? std::to_string(*job.request.count) : "the";
  return "finding " + count + " components of " + std::to_string(job.rows.n_rows()) + " x " +
         std::to_string(job.rows.cols()) + " data";
}

}  // namespace

RowLadder::RowLadder(const Job& job, Solver named, Team& team)
    : job_(job),
      named_(named),
      team_(team),
      dense_bytes_(
          cost::dense_bytes(job.short_side(), cost::first_count(job.request), job.rows.cols())),
      dense_fits_(fits_in_memory(dense_bytes_)) {
  team.leave_free(dense_fits_ ? dense_bytes_ : cost::lanczos_bytes(job));
}

// Which rung comes when.

Rung RowLadder::first() {
  if (named_ == Solver::svd) return {Route::svd};
  if (named_ == Solver::covariance || named_ == Solver::gram) {
    const bool transposed = named_ == Solver::gram;
    return {Route::eigensolver, transposed, cost::first_precision(job_, transposed)};
  }
  const Precision precision = cost::first_precision(job_, job_.is_wide());
  if (named_ == Solver::krylov || !dense_fits_ || cost::prefers_lanczos_on_rows(job_, precision)) {
    return {Route::lanczos_on_rows, job_.is_wide(), precision.is_coarse() ? precision : kFloat64};
  }
  return on_normal_matrix(job_.is_wide(), precision);
}

// The cheaper way to decompose M'M shows in the matrix itself, so this forms it.
Rung RowLadder::on_normal_matrix(bool transposed, const Precision& precision) {
  const Rung dense{Route::eigensolver, transposed, precision};
  if (named_ == Solver::covariance || named_ == Solver::gram) return dense;
  const NormalMatrix* normal = formed(dense);
  if (normal == nullptr || !cost::prefers_lanczos_on_matrix(normal->lower, job_.request))
    return dense;
  return {Route::lanczos_on_matrix, transposed, precision,
          cost::copy_precision(normal->lower, normal->error, job_.request)};
}

std::optional<Rung> RowLadder::after(const Rung& rung, const Failure& failure) {
  const bool wide = job_.is_wide();
  if (!dense_fits_ && !runs_on_rows(rung.route)) {
    const Precision precision = cost::first_precision(job_, wide);
    return Rung{Route::lanczos_on_rows, wide, precision.is_coarse() ? precision : kFloat64};
  }
  if (failure.reason == Reason::too_costly)
    return on_normal_matrix(wide, cost::first_precision(job_, wide));
  if (rung.route == Route::lanczos_on_rows) return after_lanczos_on_rows(rung, failure);
  if (rung.route == Route::svd || (rung.route == Route::deflation && !dense_fits_))
    return std::nullopt;
  return rung.route == Route::deflation ? Rung{Route::svd} : after_normal_matrix(rung, failure);
}

std::optional<Rung> RowLadder::after_lanczos_on_rows(const Rung& rung, const Failure& failure) {
  const Reason reason = failure.reason;
  const Precision& precision = rung.precision;
  if (precision.is_coarse() && reason != Reason::too_slow && reason != Reason::too_large) {
    return Rung{rung.route, rung.transposed, *precision.finer};
  }
  if (!dense_fits_ && reason == Reason::too_large) return std::nullopt;
  if (!dense_fits_ || (reason == Reason::too_inexact && cost::prefers_deflation(job_))) {
    return Rung{Route::deflation, rung.transposed};
  }
  return on_normal_matrix(rung.transposed, precision.is_coarse()
                                               ? precision
                                               : cost::finest_precision(job_, rung.transposed));
}

std::optional<Rung> RowLadder::after_normal_matrix(const Rung& rung, const Failure& failure) {
  const Reason reason = failure.reason;
  const auto by = [&](Route route) { return Rung{route, rung.transposed, rung.precision}; };
  const bool by_lanczos = rung.route == Route::lanczos_on_matrix;
  // Whether M'M itself may be at fault, rather than the way in which it was decomposed.
  const bool blames_matrix = reason != Reason::too_slow && reason != Reason::too_large;

  if (by_lanczos && blames_matrix && reason != Reason::undecided && rung.copy.is_coarse()) {
    return Rung{rung.route, rung.transposed, rung.precision, *rung.copy.finer};
  }
  if (rung.precision.is_coarse() && blames_matrix) {
    const bool few_to_mend =
        reason == Reason::too_inexact && rung.route != Route::refinement &&
        cost::prefers_refinement(failure.accurate, by_lanczos ? formed_->lower.rows()
                                                              : reduced_->eigen->values().size());
    if (!few_to_mend) return on_normal_matrix(rung.transposed, *rung.precision.finer);
  }
  if (by_lanczos) return by(Route::eigensolver);
  return rung.route == Route::eigensolver && reason == Reason::too_inexact ? by(Route::refinement)
                                                                           : Rung{Route::svd};
}

// What each rung runs.

std::optional<Failure> RowLadder::obstacle(const Rung& rung) const {
  if (runs_on_rows(rung.route)) {
    const double bytes = cost::lanczos_bytes(job_);
    if (fits_in_memory(bytes)) return std::nullopt;
    return Failure{Reason::too_large, 0, std::min(bytes, dense_bytes_), work_of(job_)};
  }
  if (!dense_fits_) return Failure{Reason::too_large, 0, dense_bytes_, work_of(job_)};
  const Index side = rung.transposed ? job_.rows.n_rows() : job_.rows.cols();
  if (rung.route == Route::eigensolver && side > job_.short_side() &&
      (side > tuning.longest_named_side || !fits_in_memory(cost::dense_bytes(side, 0, 0)))) {
    return Failure{Reason::too_costly};
  }
  return std::nullopt;
}

Outcome RowLadder::attempt(const Rung& rung) {
  if (std::optional<Failure> failure = obstacle(rung)) return std::move(*failure);
  if (rung.route == Route::lanczos_on_rows) {
    double budget =
        dense_fits_ ? cost::normal_matrix(job_, rung.precision.is_coarse()
                                                    ? rung.precision
                                                    : cost::finest_precision(job_, rung.transposed))
                    : HUGE_VAL;
    if (named_ == Solver::krylov) budget = std::max(kNamedPatience * budget, kNamedLeastBudget);
    return lanczos_on_rows(job_, measured(), rung.precision, budget, team_);
  }
  if (rung.route == Route::deflation) return deflation(job_, measured(), team_);
  if (rung.route == Route::svd) {
    formed_.reset();
    reduced_.reset();
    formed_for_.reset();
    return svd(job_, measured(), team_);
  }
  if (rung.route == Route::lanczos_on_matrix) {
    const NormalMatrix* normal = formed(rung);
    if (normal == nullptr) return Failure{Reason::overflow};
    const double budget = eigenpairs_cost(normal->lower.rows(), cost::expected_count(job_.request));
    return lanczos_on_matrix(job_, *normal, rung.copy, budget, team_);
  }
  if (reduced(rung) == nullptr) return Failure{Reason::overflow};
  if (rung.route == Route::eigensolver) return eigensolver(job_, *reduced_, team_);
  const ScaledMatrix& exact = measured();
  Reduced taken = std::move(*reduced_);
  reduced_.reset();
  formed_for_.reset();
  return refinement(job_, std::move(taken), exact, team_);
}

Verdict RowLadder::verify(const Spectrum& spectrum) {
  const Scaling& scaling = *spectrum.scaling;
  const Vector& values = spectrum.pairs.values;
  const Contract& contract = job_.request.contract;
  // For narrow rows a pass of its own would cost as much as the fit. A covariance matrix whose
  // rounding is bounded well enough stands in for them.
  const NormalMatrix* normal = reduced_ ? &reduced_->normal : formed_ ? &*formed_ : nullptr;
  const bool vouches = normal != nullptr && &normal->matrix.scaling() == &scaling &&
                       normal->can_vouch_for(values, contract);
  const auto probe = [&](const Matrix& probes) {
    return vouches ? normal->times(probes) : probe_rows(job_.rows, scaling.centring, probes, team_);
  };
  const auto times = [&](const Matrix& vectors) {
    // Beside float32's tolerance the cheap pass is exact, and for a few vectors it is the quicker.
    if (job_.request.allows_float32() && vectors.rows() <= kMostProbedVectors) {
      Matrix images = probe_rows(job_.rows, scaling.centring, vectors, team_);
      if (images.allFinite()) return images;
    }
    return scatter_product(job_.rows, scaling.centring, vectors, team_);
  };
  const bool is_complete = values.size() >= job_.greatest_rank();
  return check(spectrum.pairs, contract,
               {std::cref(probe), std::cref(times), scaling.trace(), is_complete, scaling.random},
               team_);
}

// What they share.

const ScaledMatrix& RowLadder::measured() {
  if (measured_) return *measured_;
  const Scaling* guess = reduced_ ? &reduced_->normal.matrix.scaling() : nullptr;
  return measured_.emplace(ScaledMatrix::measured(job_.rows, job_.standardisation, guess, team_));
}

NormalMatrix* RowLadder::formed(const Rung& rung) {
  const bool is_current = formed_for_ && formed_for_->transposed == rung.transposed &&
                          formed_for_->precision == rung.precision && !reduced_;
  if (!is_current) {
    formed_.reset();
    reduced_.reset();
    formed_for_ = rung;
    std::optional<NormalMatrix> normal =
        rung.transposed ? NormalMatrix::gram(measured(), rung.precision, team_)
                        : NormalMatrix::covariance(job_, rung.precision, team_);
    if (normal) formed_.emplace(std::move(*normal));
  }
  return formed_ ? &*formed_ : nullptr;
}

Reduced* RowLadder::reduced(const Rung& rung) {
  if (reduced_ && reduced_->normal.transposed == rung.transposed &&
      reduced_->normal.precision == rung.precision) {
    return &*reduced_;
  }
  if (formed(rung) == nullptr) return nullptr;
  reduced_.emplace(job_, std::move(*formed_), team_);
  formed_.reset();
  return &*reduced_;
}

Solution solve(const Job& job, Solver named, Team& team) try {
  const auto climbed = [&](const Job& own, Solver start) {
    RowLadder ladder(own, start, team);
    return climb(ladder);
  };
  Solution solution = climbed(job, named);
  Spectrum& spectrum = solution.spectrum;
  if (spectrum.discarded || !job.request.needs_whole_spectrum() || named != Solver::krylov)
    return solution;

  // A small matrix is promised its discarded values, which Lanczos does not find.
  Request kept = job.request;
  kept.count = spectrum.pairs.values.size();
  Solution dense = climbed({job.rows, job.standardisation, kept}, Solver::automatic);
  if (dense.spectrum.discarded) {
    spectrum.discarded = *dense.spectrum.discarded *
                         std::pow(dense.spectrum.scaling->unit / spectrum.scaling->unit, 2);
  }
  dense.report.attempts.back().outcome = "gave the discarded variances";
  for (Attempt& attempt : dense.report.attempts)
    solution.report.attempts.push_back(std::move(attempt));
  return solution;
} catch (const TooLarge&) {
  throw;
} catch (const std::bad_alloc&) {
  const double dense =
      cost::dense_bytes(job.short_side(), cost::first_count(job.request), job.rows.cols());
  refuse_size(fits_in_memory(dense) ? dense : std::min(dense, cost::lanczos_bytes(job)),
              work_of(job) + " ran out of memory: besides its threads' buffers, it",
              "use fewer threads, or ask for fewer components");
}

}  // namespace eigenpca
