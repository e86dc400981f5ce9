// Progress, cancelling, and calls from several threads at once.
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <stdexcept>
#include <thread>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

constexpr int kCallers = 4;

void at_once(const std::function<void(int caller)>& work) {
  std::array<std::future<void>, kCallers> running;
  for (int i = 0; i < kCallers; ++i) running.at(i) = std::async(std::launch::async, work, i);
  for (std::future<void>& one : running) one.get();
}

// One row over and over, so often that a pass is sure to report its progress before it ends.
DenseView endless(const Stored& X) {
  DenseView view = X.view();
  view.rows = Index{1} << 34;
  view.row_stride = 0;
  return view;
}

void cancel(Index /*done*/, Index /*total*/) { throw std::range_error("cancelled"); }

TEST(progress_rises_to_its_total_on_the_callers_thread) {
  const Table X = measurements(9000, 60);
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> orderly = true;
  Index last_done = 0;
  Index last_total = 0;
  Options options = keeping(2);
  options.threads = 3;
  options.progress = [&](Index done, Index total) {
    if (std::this_thread::get_id() != caller || done < last_done || done > total) orderly = false;
    last_done = done;
    last_total = total;
  };
  const Model model = fit(X, options);
  CHECK(orderly && last_done == last_total && last_total == 9000 * model.report().passes);
}

TEST(an_exception_from_the_callback_cancels_a_fit) {
  for (const Index d : {8, 400}) {
    const Stored X(measurements(1, d), Type::float32);
    for (const int threads : {1, 3}) {
      Options options = keeping(1, Solver::covariance);
      options.threads = threads;
      options.progress = cancel;
      CHECK_THROWS(std::range_error, "cancelled", fit(endless(X), options));
    }
  }
}

TEST(an_exception_from_the_callback_leaves_a_stream_as_it_was) {
  for (const Index seen : {20, 1500}) {
    const Case of("seen", seen);
    const Stored X(measurements(seen, 5), Type::float64);
    Accumulator total({}, 2);
    total.update(X.view());
    const std::string before = total.to_bytes();
    CHECK_THROWS(std::range_error, "cancelled", total.update(endless(X), {}, cancel));
    const Progress meddle = [&](Index, Index) {
      if (total.n_samples() == seen) total.update(X.view());
    };
    CHECK_THROWS(std::logic_error, "own callback", total.update(endless(X), {}, meddle));
    CHECK(total.to_bytes() == before);
    check_contract(total.fit(), Reference(X.values()));
  }
}

TEST(a_cell_that_a_worker_finds_not_finite_is_reported_to_the_caller) {
  Table X = measurements(9000, 60);
  const Model model = fit(X.topRows(50));
  X(8990, 59) = NAN;
  X(5000, 7) = INFINITY;
  Options options;
  options.threads = 3;
  CHECK_THROWS(NotFinite, "X[5000, 7]", fit(X, options));
  CHECK_THROWS(NotFinite, "X[5000, 7]", model.project(X, 3));
}

// The first of these finds no thread waiting, and the later ones do.
TEST(small_fits_in_quick_succession_give_the_same_bits) {
  const Table X = measurements(1500, 50);
  Options options = keeping(5);
  options.threads = 2;
  const Model first = fit(X, options);
  CHECK(first.report().passes == 1);
  for (int turn = 0; turn < 20; ++turn) CHECK(fit(X, options).to_bytes() == first.to_bytes());
}

TEST(callers_may_fit_and_share_a_model_at_once) {
  const Table X = measurements(4000, 64);
  Options options = keeping(5);
  options.threads = 2;
  const Model shared = fit(X, options);
  const Table scores = shared.project(X, 2);
  std::atomic<int> agreeing = 0;
  at_once([&](int) {
    const bool same = fit(X, options).to_bytes() == shared.to_bytes() &&
                      shared.project(X, 2) == scores && shared.truncate(2).n_components() == 2;
    agreeing += same ? 1 : 0;
  });
  CHECK(agreeing == kCallers);
}

TEST(callers_may_share_an_accumulator) {
  constexpr Index each = 1500;
  const Stored X(measurements(kCallers * each, 6), Type::float64);
  Accumulator total;
  at_once([&](int caller) {
    const Index first = caller * each;
    for (Index at = 0; at < 400; at += 20) total.update(X.rows(first + at, 20));
    total.fit();
    Accumulator own;
    own.update(X.rows(first + 400, each - 400));
    total.merge(own);
    own.merge(Accumulator::from_bytes(total.to_bytes()));
  });
  check_contract(total.fit(), Reference(X.values()));
}

TEST(two_accumulators_may_merge_each_other_at_once) {
  std::array<Accumulator, 2> pair;
  for (Accumulator& one : pair) one.update(measurements(10, 3));
  at_once([&](int caller) { pair.at(caller % 2).merge(pair.at(1 - caller % 2)); });
  for (const Accumulator& one : pair) CHECK(one.n_samples() >= 30 && one.n_samples() % 10 == 0);
}

}  // namespace
}  // namespace eigenpca::test
