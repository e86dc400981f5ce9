// How a pass is cut up, and shared among threads of unequal speed.
#include "passes/sweep.hpp"

#include <chrono>
#include <thread>

#include "parts.hpp"
#include "passes/relay.hpp"
#include "passes/sparse_cuts.hpp"

namespace eigenpca::test {
namespace {

using namespace std::chrono_literals;

// How many blocks of ten the second runner takes before it swaps with a first, which has taken
// `ahead` blocks of an hour each. 10 if it never does.
int blocks_before_swap(int ahead, Relay::Seconds block_time) {
  Relay relay(2);
  Relay::Runner first(relay, 0);
  for (int block = 0; block < ahead; ++block) first.finish_block(0.1, 1h);
  int blocks = 0;
  std::atomic<bool> has_ended = false;
  std::thread other([&] {
    Relay::Runner second(relay, 1);
    for (; second.stretch() == 1 && blocks < 10; ++blocks) second.finish_block(0.1, block_time);
    has_ended = true;
  });
  while (!has_ended) first.finish_block(0, 0s);
  other.join();
  CHECK(first.stretch() == (blocks < 10 ? 1 : 0));
  return blocks;
}

TEST(a_slow_runner_swaps_once_it_would_not_be_the_later_to_finish) {
  CHECK(blocks_before_swap(6, 2h) == 2);  // the first block's time does not count
  CHECK(blocks_before_swap(4, 2h) == 10);
}

TEST(a_runner_that_only_began_late_keeps_its_stretch) { CHECK(blocks_before_swap(9, 1h) == 10); }

TEST(an_offer_that_is_not_answered_is_withdrawn) {
  Relay relay(2);
  Relay::Runner quick(relay, 0), slow(relay, 1);
  for (int block = 0; block < 2; ++block) {
    quick.finish_block(0.4, 1us);
    slow.finish_block(0.1, 1ms);
  }
  quick.finish_block(0.1, 1us);
  CHECK(quick.stretch() == 0 && slow.stretch() == 1);
}

TEST(stretches_keep_their_blocks_in_order_whichever_threads_are_slow) {
  const Index n = 1203, block_rows = 10;
  const Table X = noise(n, 1);
  const Input input(X);
  const Centring centring = Centring::identity(1);
  for (const int threads : {2, 5}) {
    // The failure may come while another thread waits for an answer.
    for (const Index failing : {Index{-1}, n / 2 / threads, n / threads - 1, n - 1}) {
      for (const int slow : {0, 1}) {
        const Case of("threads", threads, "failing row", failing, "slow", slow);
        Team team(threads);
        const Rows rows(input, {}, team);
        std::vector<std::vector<Block>> seen(threads);
        const auto run = [&] {
          Sweep::dense({rows, centring}, block_rows, threads).run(team, [&](const Block& block) {
            std::this_thread::sleep_for(
                std::chrono::microseconds(block.worker % 2 == slow ? 400 : 100));
            if (failing >= block.rows.first && failing < block.rows.end())
              throw std::runtime_error("failed");
            seen[block.stretch].push_back(block);
          });
        };
        if (failing >= 0) {
          CHECK_THROWS(std::runtime_error, "failed", run());
          continue;
        }
        run();
        for (int index = 0; index < threads; ++index) {
          const Span own = stretch(index, threads, n);
          CHECK(static_cast<Index>(seen[index].size()) == ceil_div(own.count, block_rows));
          Index place = 0;
          for (const Block& block : seen[index]) {
            CHECK(block.is_first == (place == 0));
            CHECK(block.rows == piece(place++, block_rows, own));
          }
        }
      }
    }
  }
}

// Nearly all the entries are in a few long rows, and there in a fiftieth of the columns.
TEST(bands_of_columns_share_out_the_entries_wherever_they_lie) {
  const Index n = 200, d = 20'000, widest = 3000, parts = 8;
  const Compressed X(table(n, d, [](Index i, Index j) {
    return (i % 50 == 7 && j >= 9000 && j < 9400) || (i % 4 == 0 && j == i) ? 1.0 : 0.0;
  }));
  const Input input(X.view());
  Team team(1);
  Index end = 0;
  for (const Span band : column_bands(Rows(input, {}, team), widest, parts)) {
    CHECK(band.first == std::exchange(end, band.end()));
    CHECK(band.count > 0 && band.count <= widest);
    CHECK(X.values().middleCols(band.first, band.count).sum() <= 2 * X.values().sum() / parts);
  }
  CHECK(end == d);
}

}  // namespace
}  // namespace eigenpca::test
