// Lets threads of unequal speed finish stretches of equal length together. Cores differ by design,
// or because another program shares one.
//
// A stretch's blocks are added in order, so it cannot be split; but it can change hands. A slow
// thread and a quick one swap as soon as the slow one would not then be the later to finish.
#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include "base/span.hpp"

namespace eigenpca {

class Relay {
  struct Lane;

 public:
  using Seconds = std::chrono::duration<double>;

  explicit Relay(Index stretches) : lanes_(stretches) {}

  // One thread's part in it, which begins with this stretch.
  class Runner {
   public:
    Runner(Relay& relay, Index stretch);
    ~Runner();
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;

    Index stretch() const { return own_.stretch; }
    // After each block, which was this share of its stretch's work and took so long. It may leave
    // another stretch in hand, also a finished one.
    void finish_block(double share, Seconds time);

   private:
    void accept_offer();
    Lane* quicker_lane(double share) const;
    void offer_to(Lane& other, Seconds patience);

    std::vector<Lane>& lanes_;
    Lane& own_;
    bool has_begun_ = false;
    // In all its stretches, since its first block.
    double done_ = 0;
    double done_at_last_look_ = 0;
    Seconds time_{0};
  };

 private:
  // `offer` is null while a runner is open to offers; else the lane that made one, or this one.
  struct alignas(64) Lane {
    std::atomic<Lane*> offer{this};
    std::atomic<double> pace{0};  // the seconds that it takes for a whole stretch; 0 until known
    std::atomic<double> left{1};  // of the one in hand
    Index stretch = 0;
  };

  std::vector<Lane> lanes_;
};

}  // namespace eigenpca
