// An Accumulator gives the answer of fit() on all its rows, however they arrive.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

// Feeds rows [first, end) in batches of these sizes, round and round.
void feed(Accumulator& total, const Stored& X, Index first, Index end,
          const std::vector<Index>& sizes, const Values& weights = {}) {
  for (std::size_t turn = 0; first < end; ++turn) {
    const Index count = std::min(sizes[turn % sizes.size()], end - first);
    Weights own;
    if (!weights.empty()) own = Values(weights.begin() + first, weights.begin() + first + count);
    total.update(X.rows(first, count), own);
    first += count;
  }
}

// Small batches wait as rows until there are 2048; batches of 1024 or more are added at once.
TEST(batches_of_any_size_give_the_same_answer) {
  const Index n = 4500;
  for (const Type type : {Type::float64, Type::float32, Type::uint8}) {
    const Stored X(measurements(n, 9), type,
                   type == Type::float32 ? Layout::columns : Layout::rows);
    const Reference reference(X.values());
    for (const auto& sizes : {std::vector<Index>{n}, {1, 0, 97}, {1023, 1024, 5}}) {
      const Case of(type, "first batch", sizes[0]);
      Accumulator total;
      feed(total, X, 0, n, sizes);
      CHECK(total.n_samples() == n && total.n_features() == 9);
      check_contract(total.fit(), reference, type);
    }
  }
}

TEST(options_are_chosen_afterwards_and_the_stream_goes_on) {
  const Stored X(measurements(3000, 6), Type::float64);
  const Values weights = whole_weights(3000);
  Accumulator total;
  for (const Index n : {5, 200, 3000}) {
    feed(total, X, total.n_samples(), n, {2, 1500}, weights);
    for (int flags = 0; flags < 4; ++flags) {
      const Case of("rows", n, "flags", flags);
      Options options = keeping(3, flags < 2 ? Solver::automatic : Solver::svd);
      options.center = (flags & 1) != 0;
      options.scale = (flags & 2) != 0;
      options.ddof = flags;
      const Model model = total.fit(options);
      options.weights = Values(weights.begin(), weights.begin() + n);
      check_contract(model, Reference(X.values().topRows(n), options));
    }
  }
}

TEST(a_stream_with_fewer_rows_than_columns_keeps_them_all) {
  const Stored X(measurements(12, 300), Type::float64);
  Accumulator total;
  feed(total, X, 0, 12, {5});
  const Model model = total.fit();
  CHECK(model.n_components() == 12);
  check_contract(model, Reference(X.values()));
}

TEST(batches_may_differ_in_type_and_be_sparse_or_one_vector) {
  const Table X = Stored(mostly_zeros(2401, 7, 0.3), Type::uint8).values();
  Accumulator total;
  total.update(Stored(X.topRows(1100), Type::uint8).view());
  total.update(Compressed(X.middleRows(1100, 1200)).view());
  total.update(Compressed(X.middleRows(2300, 100), Type::int16).view());
  total.update(X.row(2400).transpose());
  check_contract(total.fit(), Reference(X));
}

TEST(a_drifting_mean_far_from_zero_costs_no_accuracy) {
  const Table cells = noise(5000, 4);
  const auto timestamps = [&](Index i, Index j) { return 1.7e12 + cells(i, j) + (j == 0 ? i : 0); };
  const Stored X(table(5000, 4, timestamps), Type::float64);
  Accumulator total;
  feed(total, X, 0, 5000, {300, 1100});
  check_contract(total.fit(), Reference(X.values()));
}

TEST(float32_batches_use_float32_products) {
  const Stored X(noise(26000, 40), Type::float32);
  Accumulator total({}, 2);
  feed(total, X, 0, 26000, {13000});
  const Model model = total.fit(keeping(2));
  CHECK(model.report().precision == "float32");
  check_contract(model, by_dense_route(X.values(), keeping(2)), Type::float32);
}

// Every pair of states meets: empty, rows that wait, a scatter, and its square root.
TEST(accumulators_in_every_form_merge_and_survive_saving) {
  for (const double least : {0.1, 1e-10}) {
    const Values spectrum = falling(5, least);
    const Stored X(planted(2600, 6, spectrum, 1e-3), Type::float64);
    const Reference reference(X.values(), {}, spectrum);
    for (const Index cut : {0, 1, 40, 1300, 2599, 2600}) {
      const Case of("least value", least, "cut", cut);
      Accumulator left;
      Accumulator right;
      feed(left, X, 0, cut, {cut});
      feed(right, X, cut, 2600, {1500});
      Accumulator shipped = Accumulator::from_bytes(left.to_bytes());
      shipped.merge(Accumulator::from_bytes(right.to_bytes()));
      left.merge(right);
      CHECK(left.n_samples() == 2600 && right.n_samples() == 2600 - cut);
      check_contract(left.fit(), reference);
      check_contract(shipped.fit(), reference);
    }
  }
}

TEST(merging_with_itself_counts_each_row_twice_and_copies_stay_apart) {
  const Table X = measurements(1100, 4);
  Accumulator total;
  total.update(X);
  const Accumulator copy = total;
  total.merge(total);
  Options twice;
  twice.weights = Values(1100, 2);
  check_contract(total.fit(), Reference(X, twice));
  total = copy;
  check_contract(total.fit(), Reference(X));
}

TEST(a_stream_stops_growing_while_it_can_still_be_saved) {
  Accumulator total;
  total.update(measurements(1024, 2));
  while (total.n_samples() < Index{1} << 60) total.merge(total);
  CHECK_THROWS(std::invalid_argument, "out of range", total.update(measurements(1, 2)));
  CHECK(Accumulator::from_bytes(total.to_bytes()).n_samples() == Index{1} << 60);
}

TEST(max_components_bounds_what_can_be_asked_for) {
  const Values spectrum = falling(4, 0.2);
  const Table X = planted(2500, 12, spectrum);
  Accumulator total(5);
  total.update(X);
  Accumulator stricter(3);
  stricter.merge(total);
  CHECK(stricter.max_components() == 3);
  const Model model = stricter.fit();
  CHECK(model.n_components() == 3);
  check_contract(model, Reference(X, {}, spectrum));
  CHECK_THROWS(std::invalid_argument, "max_components=3", stricter.fit(keeping(4)));
}

TEST(a_refused_batch_leaves_the_stream_as_it_was) {
  for (const Index seen : {10, 1500}) {
    Accumulator total;
    total.update(measurements(seen, 3), {}, {}, {"a", "b", "c"});
    const std::string before = total.to_bytes();
    for (const Index n : {4, 1200}) {
      const Case of("seen", seen, "batch", n);
      Table batch = measurements(n, 3, 2);
      CHECK_THROWS(std::invalid_argument, "\"x\"", total.update(batch, {}, {}, {"a", "x", "c"}));
      CHECK_THROWS(std::invalid_argument, "weights[0]", total.update(batch, Values(n, -1)));
      CHECK_THROWS(std::invalid_argument, "4 columns", total.update(measurements(n, 4)));
      batch(n - 1, 1) = NAN;
      const auto error = CHECK_THROWS(NotFinite, "(column \"b\")", total.update(batch));
      CHECK(error.row() == n - 1 && error.column() == 1);
      CHECK(total.to_bytes() == before);
    }
    Accumulator other;
    other.update(measurements(5, 2));
    CHECK_THROWS(std::invalid_argument, "2 columns", total.merge(other));
    CHECK(total.to_bytes() == before);
  }
}

TEST(a_stream_refuses_what_it_cannot_do) {
  CHECK_THROWS(std::invalid_argument, "max_components", Accumulator(0));
  CHECK_THROWS(std::invalid_argument, "threads", Accumulator({}, -1));
  Accumulator total;
  CHECK(!total.n_features() && total.total_weight() == 0);
  CHECK_THROWS(std::invalid_argument, "no rows", total.fit());
  total.update(measurements(5, 2));
  Options options;
  options.weights = Values(5, 1);
  CHECK_THROWS(std::invalid_argument, "update()", total.fit(options));
}

}  // namespace
}  // namespace eigenpca::test
