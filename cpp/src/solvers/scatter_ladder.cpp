#include "solvers/scatter_ladder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "passes/scatter.hpp"
#include "solvers/cost_model.hpp"
#include "solvers/routes.hpp"

namespace eigenpca {
namespace {

// The last value wanted is guessed to be this share of what the diagonal and the 1/i law suggest.
constexpr double kCaution = 1.0 / 8;

class ScatterLadder final : public Ladder {
 public:
  ScatterLadder(const Job& job, NormalMatrix normal, Team& team)
      : job_(job), normal_(std::move(normal)), team_(team) {}

  Rung first() override {
    return {cost::prefers_lanczos_on_matrix(normal_.lower, job_.request) ? Route::lanczos_on_matrix
                                                                         : Route::eigensolver};
  }

  Outcome attempt(const Rung& rung) override {
    if (rung.route == Route::eigensolver)
      return eigensolver(job_, decomposed_.emplace(job_, std::move(normal_), team_), team_);
    const double budget = eigenpairs_cost(normal_.lower.rows(), cost::expected_count(job_.request));
    return lanczos_on_matrix(job_, normal_, kFloat64, budget, team_);
  }

  Verdict verify(const Spectrum& spectrum) override {
    const NormalMatrix& normal = decomposed_ ? decomposed_->normal : normal_;
    const auto times = [&](const Matrix& vectors) { return normal.times(vectors); };
    const bool is_complete = spectrum.pairs.values.size() >= job_.greatest_rank();
    Evidence evidence{times, times, normal.a.trace(), is_complete, normal.a.scaling().random};
    if (spectrum.pairs.values.size() >= tuning.least_coarse_vectors)
      evidence.probes = kCoarseProbes;
    evidence.admitted_error = spectrum.error_estimate;
    return check(spectrum.pairs, job_.request.contract, evidence, team_);
  }

  std::optional<Rung> after(const Rung& rung, const Failure& /*failure*/) override {
    if (rung.route == Route::eigensolver) return std::nullopt;
    return Rung{Route::eigensolver};
  }

 private:
  const Job& job_;
  NormalMatrix normal_;  // until the eigensolver takes it over
  std::optional<Tridiagonalised> decomposed_;
  Team& team_;
};

bool looks_trusted(const Scaling& scaling, const Request& request) {
  const Index count = cost::expected_count(request);
  Vector squares = scaling.squares;
  std::nth_element(squares.begin(), squares.begin() + count - 1, squares.end(), std::greater<>());
  const double by_law = scaling.trace() / (count * std::log(2.0 + squares.size()));
  const double last = kCaution * std::min(squares[count - 1], by_law);
  return kUnseenDoubleError * kRoundoff<double> * scaling.trace() <
         request.contract.tolerance(last, last);
}

}  // namespace

std::optional<Solution> solve_scatter(Matrix lower, const Standardisation& standardisation,
                                      const Request& request, Team& team) {
  // The routes ask the rows only for their shape, and a square root of the scatter has its own.
  const Input shape(lower);
  const Rows rows(shape, {}, team);
  const Job job{rows, standardisation, request};
  const Moments moments{Shift::zero(lower.rows()), lower.diagonal().cwiseSqrt(),
                        rows.total_weight()};
  const ScaledMatrix a(rows,
                       std::make_shared<const Scaling>(scaling_for(moments, standardisation)));
  if (!looks_trusted(a.scaling(), request)) return std::nullopt;
  team.begin_pass(rows.n_rows(), 1);
  ScatterLadder ladder(job, NormalMatrix::given(a, std::move(lower), team), team);
  return try_to_climb(ladder);
}

}  // namespace eigenpca
