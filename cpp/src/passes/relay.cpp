#include "passes/relay.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace eigenpca {
namespace {

// A swap moves two stretches' totals between caches, which a thread this much quicker repays.
constexpr double kLeastSpeedRatio = 1.08;
// Other threads' lanes are slow to read, so a runner does this share of a stretch between looks.
constexpr double kShareBetweenLooks = 1.0 / 64;

constexpr auto kRelaxed = std::memory_order_relaxed;

}  // namespace

Relay::Runner::Runner(Relay& relay, Index stretch) : lanes_(relay.lanes_), own_(lanes_[stretch]) {
  own_.stretch = stretch;
  own_.offer = nullptr;
}

// An offer that is still open is turned down.
Relay::Runner::~Runner() {
  if (Lane* const slower = own_.offer.exchange(&own_)) slower->offer = nullptr;
}

void Relay::Runner::finish_block(double share, Seconds time) {
  // The first block also sets up the totals and warms the caches.
  if (std::exchange(has_begun_, true)) {
    done_ += share;
    time_ += time;
    own_.pace.store(time_.count() / done_, kRelaxed);
  }
  own_.left.store(own_.left.load(kRelaxed) - share, kRelaxed);
  if (own_.offer != nullptr) return accept_offer();
  if (done_ < done_at_last_look_ + kShareBetweenLooks) return;
  done_at_last_look_ = done_;
  if (Lane* const quicker = quicker_lane(share)) offer_to(*quicker, time);
}

// Unless it has just been withdrawn.
void Relay::Runner::accept_offer() {
  if (Lane* const slower = own_.offer.exchange(&own_)) {
    std::swap(own_.stretch, slower->stretch);
    own_.left = slower->left.exchange(own_.left);
    slower->offer = nullptr;
  }
  own_.offer = nullptr;
}

// The quickest to swap with, if the time has come. That one is within a block, and the swap must
// save more than the wait for it.
Relay::Lane* Relay::Runner::quicker_lane(double share) const {
  const double pace = own_.pace, left = own_.left;
  Lane* best = nullptr;
  double least_pace = pace * std::min(1 / kLeastSpeedRatio, left / (left + share));
  for (Lane& other : lanes_) {
    const double its_pace = other.pace, its_left = other.left - share;
    if (other.offer == nullptr && its_pace > 0 && its_pace < least_pace &&
        its_left * pace <= left * its_pace) {
      best = &other;
      least_pace = its_pace;
    }
  }
  return best;
}

// The slower thread is the one that waits. It is closed to offers meanwhile, so no two wait for
// each other. If the other is held up, as in a progress callback, the offer is withdrawn.
void Relay::Runner::offer_to(Lane& other, Seconds patience) {
  const auto change = [](Lane& lane, Lane* from, Lane* to) {
    return lane.offer.compare_exchange_strong(from, to);
  };
  if (!change(own_, nullptr, &own_)) return;
  if (!change(other, nullptr, &own_)) own_.offer = nullptr;
  const auto start = std::chrono::steady_clock::now();
  while (own_.offer == &own_) {
    if (std::chrono::steady_clock::now() - start > patience && change(other, &own_, nullptr))
      own_.offer = nullptr;
    std::this_thread::yield();
  }
}

}  // namespace eigenpca
