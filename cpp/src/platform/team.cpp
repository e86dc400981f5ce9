#include "platform/team.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/tuning.hpp"
#include "platform/memory.hpp"
#include "platform/process.hpp"
#include "platform/processor.hpp"

namespace eigenpca {
namespace {

// Loops come in quick succession, so a thread spins this long before it sleeps.
constexpr std::chrono::microseconds kSpinTime{500};
// It keeps its core for this much of that: to yield takes as long as a short call waits.
constexpr std::chrono::microseconds kTimeToYield{20};
constexpr std::chrono::milliseconds kNoticeInterval{50};
// A thread's stack, and ample for its first allocations.
constexpr std::size_t kBytesPerThread = std::size_t{16} << 20;

// A thread's record of its exceptions is allocated on first use, and glibc ends the process if that
// fails. So it must be there before memory runs out.
void prepare_to_throw() { static_cast<void>(std::current_exception()); }

// The work of this thread's short calls that have followed each other with no pause to sleep in.
struct Streak {
  std::chrono::steady_clock::rep end = 0;  // on that clock
  double flops = 0;
};
thread_local Streak streak;

// Unwinds a task after another has failed.
struct Cancelled : std::exception {};

}  // namespace

class Team::Pool {
 public:
  explicit Pool(Team& team) : team_(&team) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {
    publish([&] { closing_ = true; });
    for (std::thread& thread : threads_) thread.join();
  }

  void run(Index count, int workers, const std::function<void(Index, int)>& body) {
    grow(workers);
    body_ = &body;
    count_ = count;
    workers_ = workers;
    next_task_ = 0;
    busy_ = kOpen;
    publish([&] { ++round_; });
    work(0);
    busy_ -= kOpen;
    while (!wait_until([&] { return busy_ == 0; })) {
      if (!failed_) guarded([&] { team_->notify_if_due(); });
    }
    // The pool may outlive what the exception holds on to.
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  // Leaves it for another team to take. The one that was there before ends.
  static void park(std::unique_ptr<Pool> pool) {
    pool->publish([&] { pool->is_parked_ = true; });
    delete parked.exchange(pool.release());
  }

  static std::unique_ptr<Pool> take_parked(Team& team) {
    std::unique_ptr<Pool> pool(parked.exchange(nullptr));
    if (!pool) return pool;
    std::unique_lock lock(pool->mutex_);
    const bool is_usable = !pool->closing_ && static_cast<int>(pool->threads_.size()) < team.size_;
    pool->is_parked_ = false;
    pool->team_ = &team;
    pool->caller_ = std::this_thread::get_id();
    lock.unlock();
    if (!is_usable) pool.reset();
    return pool;
  }

  bool failed() const { return failed_; }
  bool on_caller() const { return std::this_thread::get_id() == caller_; }

 private:
  // In busy_, while workers may join the round. One that comes too late is not waited for.
  static constexpr int kOpen = 1 << 20;

  static inline std::atomic<Pool*> parked{nullptr};

  static void end_parked() { delete parked.exchange(nullptr); }

  // Another thread may park a pool just before the fork, and the child has none of its threads.
  struct Guard {
    Guard() noexcept {
      on_fork(end_parked, nullptr, [] { parked = nullptr; });
      before_exit(end_parked);
    }
  };
  static inline const Guard guard;

  void grow(int workers) {
    try {
      while (static_cast<int>(threads_.size()) + 1 < workers && can_map(kBytesPerThread)) {
        threads_.emplace_back(&Pool::serve, this, static_cast<int>(threads_.size()) + 1,
                              round_.load());
        move_off_this_core(threads_.back());
      }
    } catch (const std::system_error&) {
      // The process is out of threads or stack space. Fewer workers give the same result.
      return;
    }
  }

  void serve(int worker, Index seen) {
    prepare_to_throw();
    const auto has_news = [&] { return round_ != seen || closing_; };
    while (true) {
      if (!spin_until(has_news)) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return has_news() || is_parked_; });
        if (!has_news()) closing_ = true;
      }
      if (closing_) return;
      seen = round_;
      int busy = busy_;
      while (busy >= kOpen && !busy_.compare_exchange_weak(busy, busy + 1)) {
      }
      if (busy < kOpen) continue;
      if (worker < workers_) work(worker);
      if (--busy_ == 0) publish([] {});
    }
  }

  void work(int worker) {
    guarded([&] {
      for (Index task = next_task_++; task < count_ && !failed_; task = next_task_++) {
        (*body_)(task, worker);
      }
    });
  }

  template <class Action>
  void guarded(const Action& action) {
    try {
      action();
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  template <class Change>
  void publish(const Change& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
    }
    changed_.notify_all();
  }

  template <class Condition>
  static bool spin_until(const Condition& holds) {
    const auto start = Clock::now();
    for (auto now = start; now < start + kSpinTime; now = Clock::now()) {
      if (holds()) return true;
      if (now > start + kTimeToYield) std::this_thread::yield();
    }
    return false;
  }

  // False if the condition still does not hold when the observer is next due.
  template <class Condition>
  bool wait_until(const Condition& holds) {
    if (spin_until(holds)) return true;
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kNoticeInterval, holds);
  }

  // What a round hands to the workers lies in one cache line, and what only the caller uses in
  // others.
  alignas(64) std::atomic<Index> round_{0};
  std::atomic<Index> next_task_{0};
  const std::function<void(Index, int)>* body_ = nullptr;
  Index count_ = 0;
  int workers_ = 0;
  std::atomic<int> busy_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> closing_{false};
  alignas(64) Team* team_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::exception_ptr failure_;
  bool is_parked_ = false;
};

Team::Team(int size, const Observer* observer)
    : size_(size), observer_(observer != nullptr && *observer ? observer : nullptr) {
  prepare_to_throw();
  if (observer_ != nullptr) last_notice_ = Clock::now();
}

Team::~Team() {
  if (!shares_workers_) return;
  streak.end = Clock::now().time_since_epoch().count();
  if (pool_) Pool::park(std::move(pool_));
}

void Team::share_workers() {
  if (size_ == 1) return;
  shares_workers_ = true;
  pool_ = Pool::take_parked(*this);
  if (Clock::now().time_since_epoch() - Clock::duration(streak.end) > kSpinTime / 2)
    streak.flops = 0;
}

int Team::parts(double flops) {
  // Short calls repay a thread together.
  const bool is_in_streak = shares_workers_ && !pool_ && flops >= 2 * tuning.flops_to_wake_thread;
  if (is_in_streak) streak.flops += flops;
  if (is_in_streak && streak.flops >= 2 * tuning.flops_to_start_thread) {
    size_ = affordable_threads(size_, work_bytes_);
    pool_ = std::make_unique<Pool>(*this);
  }
  const double repaid =
      flops / (pool_ ? tuning.flops_to_wake_thread : tuning.flops_to_start_thread);
  if (!pool_ && repaid >= 2) size_ = affordable_threads(size_, work_bytes_);
  return static_cast<int>(std::clamp(repaid, 1.0, static_cast<double>(size_)));
}

void Team::run(Index count, int workers, const std::function<void(Index, int)>& body) {
  if (!pool_) pool_ = std::make_unique<Pool>(*this);
  pool_->run(count, static_cast<int>(std::min<Index>({workers, size_, count})), body);
}

void Team::begin_pass(Index rows, Index units) {
  ++passes_;
  earlier_rows_ += pass_rows_;
  pass_rows_ = rows;
  pass_units_ = std::max<Index>(units, 1);
  units_done_ = 0;
}

void Team::advance(Index units) {
  if (pool_ && pool_->failed()) throw Cancelled{};
  if (observer_ == nullptr) return;
  units_done_ += units;
  if (!pool_ || pool_->on_caller()) notify_if_due();
}

void Team::notify_if_due() {
  if (observer_ == nullptr || Clock::now() - last_notice_ < kNoticeInterval) return;
  const double done = std::min(1.0, static_cast<double>(units_done_) / pass_units_);
  (*observer_)(earlier_rows_ + static_cast<Index>(done * pass_rows_), earlier_rows_ + pass_rows_);
  last_notice_ = Clock::now();
}

void Team::finish() {
  if (observer_ != nullptr) (*observer_)(earlier_rows_ + pass_rows_, earlier_rows_ + pass_rows_);
}

}  // namespace eigenpca
