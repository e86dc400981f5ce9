// What is allocated, and what happens when an allocation fails.
#include <new>
#include <utility>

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

// Eigen frees a matrix twice if resizing it fails, so the row counts here leave a short last block.
void check_survives_shortage(const std::function<Table()>& compute) {
  const Table expected = compute();
  bool reached = true;
  for (long spared = 0; reached; ++spared) {
    const Case of("allocation", spared);
    Table found;
    try {
      reached = run_short_of_memory(spared, [&] { found = compute(); });
    } catch (const std::bad_alloc&) {
      continue;
    }
    CHECK(spared > 0 && found == expected);
  }
}

TEST(a_fit_that_runs_out_of_memory_throws_bad_alloc) {
  for (const auto& [n, d] : {std::pair{530, 14}, {14, 530}}) {
    const Compressed X(planted(n, d, falling(8, 1e-8)));
    for (const Solver solver : {Solver::automatic, Solver::krylov, Solver::svd}) {
      const Case of(n, "x", d, solver);
      Options options = keeping(solver == Solver::krylov ? 2 : 8, solver);
      options.threads = 1;
      options.weights = whole_weights(n);
      check_survives_shortage([&]() -> Table { return fit(X.values(), options).components(); });
      check_survives_shortage([&]() -> Table { return fit(X.view(), options).components(); });
    }
  }
}

TEST(a_model_that_runs_out_of_memory_throws_bad_alloc) {
  const Compressed sparse(mostly_zeros(1103, 50, 0.1));
  const Model model = fit(sparse.values(), keeping(3));
  for (const Input& X : {Input(sparse.values()), Input(sparse.view())}) {
    const Case of(X.sparse() != nullptr ? "sparse" : "dense");
    check_survives_shortage([&] {
      Table Z(X.rows(), 3);
      model.project(X, Z, 1);
      return model.recover(Z, 1);
    });
    for (const Statistic statistic :
         {Statistic::cos2, Statistic::q_residual, Statistic::t2_contributions}) {
      check_survives_shortage([&] {
        Table out(X.rows(), model.width_of(statistic));
        model.measure(statistic, X, out, 1);
        return out;
      });
    }
  }
}

}  // namespace
}  // namespace eigenpca::test
