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

void Relay::Runner::finish_block(double share) {
  const double done = own_.done.load(kRelaxed) + share;
  own_.done.store(done, kRelaxed);
  own_.left.store(own_.left.load(kRelaxed) - share, kRelaxed);
  if (Lane* const slower = own_.offer) {
    std::swap(own_.stretch, slower->stretch);
    own_.left = slower->left.exchange(own_.left);
    own_.offer = nullptr;
    slower->offer = nullptr;
  } else if (done >= last_look_ + kShareBetweenLooks) {
    last_look_ = done;
    if (Lane* const quicker = quicker_lane(share)) offer_to(*quicker);
  }
}

// The quickest that would take as long for this stretch as this thread would for the other's. That
// one is within a block, which it will finish first.
Relay::Lane* Relay::Runner::quicker_lane(double share) const {
  const double done = own_.done, left = own_.left;
  Lane* best = nullptr;
  double most_done = kLeastSpeedRatio * done;
  for (Lane& other : lanes_) {
    const double its_done = other.done, its_left = std::max(other.left - share, 0.0);
    if (other.offer == nullptr && its_done > most_done && its_left + share / 2 < left &&
        its_left * its_done <= left * done) {
      best = &other;
      most_done = its_done;
    }
  }
  return best;
}

// The slower thread is the one that waits. It is closed to offers meanwhile, so no two wait for
// each other.
void Relay::Runner::offer_to(Lane& other) {
  const auto claim = [&](Lane& lane) {
    Lane* open = nullptr;
    return lane.offer.compare_exchange_strong(open, &own_);
  };
  if (!claim(own_)) return;
  if (!claim(other)) own_.offer = nullptr;
  while (own_.offer == &own_) std::this_thread::yield();
}

}  // namespace eigenpca
