// Lets threads of unequal speed finish stretches of equal length together. Cores differ by design,
// or because another program shares one.
//
// A stretch's blocks are added in order, so it cannot be split; but it can change hands. If a quick
// thread has done the share f of its stretch and a slow one s, they swap when f + s = 1. Each then
// has as much left as it has done.
#pragma once

#include <atomic>
#include <vector>

#include "base/span.hpp"

namespace eigenpca {

class Relay {
  struct Lane;

 public:
  explicit Relay(Index stretches) : lanes_(stretches) {}

  // One thread's part in it, which begins with this stretch.
  class Runner {
   public:
    Runner(Relay& relay, Index stretch);
    ~Runner();
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;

    Index stretch() const { return own_.stretch; }
    // After each block, which was this share of its stretch. It may leave another stretch in hand,
    // also a finished one.
    void finish_block(double share);

   private:
    Lane* quicker_lane(double share) const;
    void offer_to(Lane& other);

    std::vector<Lane>& lanes_;
    Lane& own_;
    double last_look_ = 0;  // what it had done at that time
  };

 private:
  // `offer` is null while a runner is open to offers; else the lane that made one, or this one.
  struct alignas(64) Lane {
    std::atomic<Lane*> offer{this};
    std::atomic<double> done{0};  // in all its stretches, which tells its speed
    std::atomic<double> left{1};  // of the one in hand
    Index stretch = 0;
  };

  std::vector<Lane> lanes_;
};

}  // namespace eigenpca
