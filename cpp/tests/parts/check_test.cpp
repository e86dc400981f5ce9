// The check can fail: a route's result is spoilt, and the ladder must notice and go on.
#include <cmath>
#include <functional>

#include "parts.hpp"
#include "passes/scatter.hpp"
#include "solvers/covariance_ladder.hpp"
#include "solvers/row_ladder.hpp"
#include "stream/batch_check.hpp"

namespace eigenpca::test {
namespace {

using Spoil = std::function<void(Pairs&, const Contract&)>;

// Spoils the first `times` spectra that its rungs give.
template <class Base>
class Spoiling : public Base {
 public:
  template <class... Arguments>
  Spoiling(Spoil spoil, int times, const Contract& contract, Arguments&&... arguments)
      : Base(std::forward<Arguments>(arguments)...),
        spoil_(std::move(spoil)),
        times_(times),
        contract_(contract) {}

  Outcome attempt(const Rung& rung) override {
    Outcome outcome = Base::attempt(rung);
    Spectrum* spectrum = std::get_if<Spectrum>(&outcome);
    if (spectrum != nullptr && times_-- > 0) spoil_(spectrum->pairs, contract_);
    return outcome;
  }

 private:
  Spoil spoil_;
  int times_;
  Contract contract_;
};

// Turns the second vector out of the components' span until its residual is ten allowances.
void turn_one_vector(Pairs& pairs, const Contract& contract) {
  const Matrix& vectors = pairs.vectors;
  Eigen::RowVectorXd away = noise(1, vectors.cols(), 9);
  away -= away * vectors.transpose() * vectors;
  const double angle =
      10 * contract.residual_allowance(pairs.values[1], pairs.values[0]) / pairs.values[1];
  pairs.vectors.row(1) = (vectors.row(1) + angle * away.normalized()).normalized();
}

// Its residual stays far within the allowance, so only the magnified part of the probe shows this.
void raise_last_value(Pairs& pairs, const Contract& contract) {
  double& last = pairs.values[pairs.values.size() - 1];
  last = std::pow(std::sqrt(last) + 10 * contract.allowance(last, pairs.values[0]), 2);
}

std::vector<std::pair<const char*, Spoil>> spoils() {
  return {
      {"values 4 times too large", [](Pairs& pairs, const Contract&) { pairs.values *= 4; }},
      {"values 4 times too small", [](Pairs& pairs, const Contract&) { pairs.values /= 4; }},
      {"values low by ten allowances",
       [](Pairs& pairs, const Contract& contract) { pairs.values *= 1 - 20 * contract.rtol; }},
      {"one vector turned", turn_one_vector},
      {"a pair repeated",
       [](Pairs& pairs, const Contract&) {
         pairs.vectors.row(3) = pairs.vectors.row(2);
         pairs.values[3] = pairs.values[2];
       }},
      {"two pairs swapped",
       [](Pairs& pairs, const Contract&) {
         pairs.vectors.row(0).swap(pairs.vectors.row(1));
         std::swap(pairs.values[0], pairs.values[1]);
       }},
      {"a vector too long",
       [](Pairs& pairs, const Contract& contract) {
         pairs.vectors.row(2) *= 1 + 10 * contract.rtol;
       }},
      {"NaN in a vector",
       [](Pairs& pairs, const Contract&) { pairs.vectors(2, 5) = std::nan(""); }},
  };
}

void check_is_mended(const Input& X, const Reference& reference, Solver solver,
                     const Spoil& spoil) {
  Team team(2);
  const Rows rows(X, {}, team);
  const Job job = job_for(rows, 4);
  Spoiling<RowLadder> ladder(spoil, 1, job.request.contract, job, solver, team);
  const Model model = model_of(job, climb(ladder));
  const auto& attempts = model.report().attempts;
  const auto was_caught = [](const Attempt& attempt) {
    return contains(attempt.outcome, "failed the check");
  };
  CHECK(std::count_if(attempts.begin(), attempts.end(), was_caught) == 1);
  CHECK(attempts.back().outcome == "accepted");
  check_contract(model, reference, X.type());
}

TEST(a_spoilt_spectrum_is_caught_and_mended_by_the_next_rung) {
  const LowThresholds low;
  for (const auto& [n, d] : {std::pair{150, 40}, {40, 150}}) {
    for (const Type type : {Type::float64, Type::float32}) {
      const Table cells = planted(n, d, falling(8, 0.1), 0.01);
      const Stored by_rows(cells, type), by_columns(cells, type, Layout::columns);
      const Compressed sparse(cells, type);
      const Reference reference(by_rows.values());
      for (const auto& [name, spoil] : spoils()) {
        for (const Solver solver :
             {Solver::automatic, Solver::krylov, n > d ? Solver::covariance : Solver::gram}) {
          const Case of(n, "x", d, type, name, solver);
          check_is_mended(by_rows.view(), reference, solver, spoil);
          check_is_mended(by_columns.view(), reference, solver, spoil);
          check_is_mended(sparse.view(), reference, solver, spoil);
        }
      }
    }
  }
}

// Each two of the small vectors are coupled a little, which together puts many of them in doubt.
TEST(many_doubts_are_probed_again_and_a_wrong_pair_among_them_is_still_caught) {
  constexpr Index count = 400;
  Team team(1);
  Vector values = Vector::LinSpaced(count, 2e-3, 1e-3);
  values[0] = 1;
  const Contract contract{1e-5};
  for (const bool is_wrong : {false, true}) {
    for (int seed = 0; seed < 20; ++seed) {
      const Case of("wrong", is_wrong, "seed", seed);
      Matrix S = 2.5e-9 * Matrix(noise(count, count, seed).selfadjointView<Eigen::Lower>());
      S.diagonal() = values;
      if (is_wrong) S(300, 300) *= 1 + 20 * contract.rtol;
      Index screens = 0, measured = 0;
      Evidence evidence{[&](const Matrix& r) -> Matrix { return ++screens, r * S; },
                        [&](const Matrix& v) -> Matrix { return measured += v.rows(), v * S; },
                        values.sum(), true, RandomStream(seed)};
      evidence.probes = kCoarseProbes;
      evidence.admitted_error = 0.5;
      const Verdict verdict =
          check({values, Matrix::Identity(count, count)}, contract, evidence, team);
      CHECK(is_wrong ? contains(verdict.breach, "component 301") : verdict.breach.empty());
      CHECK(screens > 1 && measured <= 24);
    }
  }
}

// The probes are blind here, so only measuring can tell.
TEST(an_unsure_pair_is_measured_and_has_half_of_its_allowance) {
  Team team(1);
  const Vector values = Vector::LinSpaced(6, 1, 0.1);
  const Contract contract{1e-5};
  for (const double allowances : {0.4, 0.6}) {
    Vector truth = values;
    truth[4] *= 1 + 2 * allowances * contract.rtol;
    Evidence evidence{[&](const Matrix& r) -> Matrix { return r * values.asDiagonal(); },
                      [&](const Matrix& v) -> Matrix { return v * truth.asDiagonal(); },
                      values.sum(), true, RandomStream()};
    evidence.unsure = {1, 4};
    const Verdict verdict = check({values, Matrix::Identity(6, 6)}, contract, evidence, team);
    CHECK(allowances > 0.5 ? contains(verdict.breach, "component 5")
                           : std::abs(verdict.worst_error - 0.9) < 0.01);
  }
}

TEST(a_small_value_that_is_ten_allowances_off_is_caught) {
  for (const double last : {1e-2, 1e-3}) {
    const Case of("last value", last);
    const Table X = planted(200, 12, falling(4, last));
    check_is_mended(X, Reference(X), Solver::automatic, raise_last_value);
  }
}

// Chance decides whether the probes show an error, so this counts how often they do not.
TEST(the_probes_rarely_miss_ten_allowances_and_never_fail_a_right_answer) {
  const Table A = planted(100, 40, falling(8, 0.1));
  const Matrix S = A.transpose() * A;
  Team team(1);
  const SymmetricEigen eigen(S, team);
  const Pairs right{eigen.values().head(4), eigen.vectors(4)};
  const Contract contract{1e-9};
  Pairs turned = right, raised = right;
  turn_one_vector(turned, contract);
  raise_last_value(raised, contract);
  const auto times = [&](const Matrix& vectors) -> Matrix { return vectors * S; };
  int missed = 0;
  for (int seed = 0; seed < 20000; ++seed) {
    Evidence evidence{times, times, S.trace(), false, RandomStream(seed)};
    evidence.probes = seed % 2 == 0 ? kProbes : kCoarseProbes;
    evidence.admitted_error = 1;
    CHECK(eigenpca::check(right, contract, evidence, team).breach.empty());
    for (const Pairs* wrong : {&turned, &raised}) {
      missed += eigenpca::check(*wrong, contract, evidence, team).breach.empty() ? 1 : 0;
    }
  }
  CHECK_NEAR(missed, 16, 12);
}

// A solver whose sums give one column too much finds the exact answer for other rows.
TEST(a_biased_sum_is_caught_and_mended) {
  const LowThresholds low;
  Table cells = mostly_zeros(400, 40, 0.1).cwiseMin(1);
  cells.col(0) = table(400, 1, [](Index i, Index) { return 1.0 + i % 5; });
  const Compressed X(cells, Type::float32);
  Table biased = X.values();
  biased.col(0) *= 1 + 1e-4;
  const Model wrong = fit(biased, keeping(4));
  const auto put_wrong = [&](Pairs& pairs, const Contract&) {
    const double unit =
        std::exp2(std::round(std::log2(wrong.singular_values()[0] / std::sqrt(pairs.values[0]))));
    pairs = {(wrong.singular_values() / unit).cwiseAbs2(), wrong.components()};
  };
  check_is_mended(X.view(), Reference(X.values()), Solver::krylov, put_wrong);
}

TEST(a_check_that_fails_on_every_rung_raises) {
  const LowThresholds low;
  const Stored X(planted(150, 40, falling(8, 0.1)), Type::float32);
  const Input input(X.view());
  Team team(1);
  const Rows rows(input, {}, team);
  const Job job = job_for(rows, 4);
  const auto shrink = [](Pairs& pairs, const Contract&) { pairs.values /= 4; };
  for (const Solver solver : kSolvers) {
    const Case of(solver);
    Spoiling<RowLadder> ladder(shrink, 100, job.request.contract, job, solver, team);
    CHECK_THROWS(std::runtime_error,
                 "QR and SVD of the rows (float64) failed the check: component 1", climb(ladder));
  }
}

TEST(a_spoilt_spectrum_of_a_covariance_is_caught_and_mended) {
  const LowThresholds low;
  tuning.lanczos_fraction = HUGE_VAL;
  const Values spectrum = falling(8, 0.1);
  const Table A = planted(100, 60, spectrum);
  const Matrix C = A.transpose() * A;
  const auto scaling =
      std::make_shared<const Scaling>(Scaling{{}, 1, {}, C.diagonal(), RandomStream()});
  const Request request = request_for({4, {}}, 60, "", 0);
  Team team(1);
  for (const auto& [name, spoil] : spoils()) {
    for (const int times : {1, 2, 3}) {
      const Case of(name, times);
      Spoiling<CovarianceLadder> ladder(spoil, times, request.contract, C, scaling, request, 1e-5,
                                        team);
      if (times == 3) {
        CHECK_THROWS(std::runtime_error, "failed the check", climb(ladder));
        continue;
      }
      const Solution solution = climb(ladder);
      CHECK(static_cast<int>(solution.report.attempts.size()) == times + 1);
      for (Index i = 0; i < 4; ++i)
        CHECK_NEAR(std::sqrt(solution.spectrum.pairs.values[i]), spectrum[i], 1e-9);
    }
  }
}

TEST(a_stream_checks_each_coarse_batch_and_its_root) {
  const Stored X(measurements(900, 50), Type::float32);
  const Input input(X.view());
  Team team(1);
  const Rows rows(input, {}, team);
  Scatter scatter = Scatter::about_mean(rows, true, kFloat32, team);
  const Moments moments = scatter.moments;
  const Addend addend = Addend::of(std::move(scatter)).value();
  CHECK(matches_rows(addend, rows, moments.centring(), team));
  Addend biased = addend;
  biased.lower *= 1 + 1e-4;
  CHECK(!matches_rows(biased, rows, moments.centring(), team));

  SumOfSquares sum;
  CHECK(sum.try_add(addend, {1e-2, {}}, team));
  const Matrix root = sum.root(team);
  CHECK(matches_root(sum.lower, sum.error, root));
  CHECK(!matches_root(sum.lower, sum.error, (1 + 1e-4) * root));
}

}  // namespace
}  // namespace eigenpca::test
