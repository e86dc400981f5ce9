// What is allocated, and what happens when an allocation fails.
#include <new>

#include "allocations.hpp"
#include "data.hpp"
#include "harness.hpp"

namespace eigenpca::test {
namespace {

template <class Real>
long allocations_for_one_row(const Model& model) {
  using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
  const Vector x = Vector::Ones(model.n_features());
  Vector z(model.n_components());
  Vector back(model.n_features());
  CHECK(count_allocations([&] { z = model.project(x); }) == 1);
  return count_allocations([&] {
    model.project(x, z);
    model.recover(z, back);
    model.project(x.transpose(), z.transpose());
  });
}

TEST(one_row_is_mapped_without_any_allocation) {
  for (const Index d : {4, 768, 2001}) {
    const Case of("d", d);
    Options options = keeping(3);
    options.scale = options.whiten = true;
    const Model model = fit(measurements(8, d), options);
    CHECK(allocations_for_one_row<float>(model) == 0);
    CHECK(allocations_for_one_row<double>(model) == 0);
  }
}

// Makes each allocation of the change fail in turn, until the change needs no more.
void check_is_all_or_nothing(const Accumulator& start,
                             const std::function<void(Accumulator&)>& change) {
  const std::string before = start.to_bytes();
  Accumulator finished = start;
  change(finished);
  const std::string after = finished.to_bytes();
  bool reached = true;
  for (long spared = 0; reached; ++spared) {
    const Case of("allocation", spared);
    Accumulator total = start;
    bool thrown = false;
    reached = run_short_of_memory(spared, [&] {
      try {
        change(total);
      } catch (const std::bad_alloc&) {
        thrown = true;
      }
    });
    CHECK(total.to_bytes() == (thrown ? before : after));
    CHECK(spared > 0 || thrown);
  }
}

TEST(a_stream_that_runs_out_of_memory_stays_as_it_was) {
  for (const double least : {0.5, 1e-9}) {
    const Stored X(planted(2100, 3, falling(3, least)), Type::float64);
    Accumulator waiting({}, 1);
    waiting.update(X.rows(0, 1000));
    Accumulator summed = waiting;
    summed.update(X.rows(1000, 1100));
    summed.update(X.rows(0, 1000));
    for (const Accumulator* start : {&waiting, &summed}) {
      const Case of("least value", least, "rows", start->n_samples());
      check_is_all_or_nothing(*start, [&](Accumulator& total) { total.update(X.rows(0, 100)); });
      check_is_all_or_nothing(*start, [&](Accumulator& total) { total.update(X.view()); });
      check_is_all_or_nothing(*start, [&](Accumulator& total) { total.merge(summed); });
    }
  }
}

TEST(a_fit_that_runs_out_of_memory_throws_bad_alloc) {
  for (const Solver solver : kSolvers) {
    const Table X = planted(24, 16, falling(8, solver == Solver::krylov ? 0.1 : 1e-8));
    const Options options = keeping(8, solver);
    const std::string expected = fit(X, options).to_bytes();
    bool reached = true;
    for (long spared = 0; reached; ++spared) {
      const Case of(solver, "allocation", spared);
      std::optional<Model> model;
      try {
        reached = run_short_of_memory(spared, [&] { model = fit(X, options); });
      } catch (const std::bad_alloc&) {
        continue;
      }
      CHECK(spared > 0 && model && model->to_bytes() == expected);
    }
  }
}

}  // namespace
}  // namespace eigenpca::test
