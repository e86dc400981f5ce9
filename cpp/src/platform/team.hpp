// The threads of one call into the library. They start at its first parallel loop and are joined
// when it ends, so nothing runs between calls and a fork finds nothing to inherit. The exception is
// a call too short to start threads of its own, which `share_workers` is for.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

#include "base/span.hpp"

namespace eigenpca {

class Team {
 public:
  using Observer = std::function<void(Index done, Index total)>;

  // The observer, if any, must outlive the team.
  explicit Team(int size, const Observer* observer = nullptr);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return size_; }

  // Takes over the workers of the last call that did the same, if they are still spinning, and
  // leaves its own to spin for half a millisecond after it. A fork or the process's exit joins them
  // first. `parts` then depends on timing, so the result must not depend on `parts`.
  void share_workers();

  // How many threads work of this many floating-point operations repays, and memory affords.
  int parts(double flops);

  // Under a limit on memory, threads will not take the bytes that the work itself needs.
  void leave_free(double bytes) { work_bytes_ = bytes; }

  // Runs body(task, worker) for every task in [0, count) on up to `workers` threads, the caller's
  // being worker 0. Which worker gets which task varies, so results must depend on the task alone.
  // The first exception stops the loop and is thrown here.
  template <class Body>
  void for_each(Index count, int workers, const Body& body) {
    if (workers > 1 && count > 1) {
      run(count, workers, std::cref(body));
    } else {
      for (Index task = 0; task < count; ++task) body(task, 0);
    }
  }

  // Announces a pass over the input, whose units of work stand for `rows` rows together.
  void begin_pass(Index rows, Index units);
  // From any worker, often: counts finished units, lets the observer look, and ends a cancelled
  // task by throwing.
  void advance(Index units = 0);
  // Tells the observer that all is done.
  void finish();
  Index passes() const { return passes_; }

 private:
  class Pool;
  using Clock = std::chrono::steady_clock;

  void run(Index count, int workers, const std::function<void(Index, int)>& body);
  void notify_if_due();

  int size_;
  bool shares_workers_ = false;
  double work_bytes_ = 0;
  const Observer* observer_;
  std::unique_ptr<Pool> pool_;
  Clock::time_point last_notice_;
  Index passes_ = 0;
  Index earlier_rows_ = 0;
  Index pass_rows_ = 0;
  Index pass_units_ = 1;
  std::atomic<Index> units_done_{0};
};

}  // namespace eigenpca
