#include "platform/lapack_gate.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>

#include "base/tuning.hpp"
#include "platform/memory.hpp"
#include "platform/process.hpp"
#include "platform/processor.hpp"
#include "platform/thread_limit/thread_limit.hpp"

#ifdef EIGENPCA_OPENBLAS
extern "C" int EIGENPCA_BLAS(openblas_get_num_threads)();
extern "C" void EIGENPCA_BLAS(openblas_set_num_threads)(int count);
#endif

namespace eigenpca {
namespace {

#ifdef EIGENPCA_OPENBLAS
int blas_threads() { return EIGENPCA_BLAS(openblas_get_num_threads)(); }
void set_blas_threads(int count) { EIGENPCA_BLAS(openblas_set_num_threads)(count); }
#else
int blas_threads() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long count = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  return count > 0 ? static_cast<int>(std::min(count, 1L << 16)) : usable_cores();
}
void set_blas_threads(int /*count*/) {}
#endif

struct Gate {
  std::mutex mutex;
  std::condition_variable emptied;
  int holders = 0;
  int waiting = 0;          // for the gate to empty; they keep further holders out
  int count = 0;            // in force while there are holders
  int count_before = 0;     // what the last holder puts back
  bool has_forked = false;  // a fork ends OpenBLAS's threads, and the next call starts them all
  std::atomic<std::thread::id> exiting{std::thread::id()};  // once set, only this thread may enter

  bool is_open() const {
    return exiting.load() == std::thread::id() || exiting.load() == std::this_thread::get_id();
  }

  void wait_until_empty(std::unique_lock<std::mutex>& lock, bool until_open = false) {
    ++waiting;
    emptied.wait(lock, [&] { return holders == 0 && (!until_open || is_open()); });
    --waiting;
  }

  // OpenBLAS's count as it is outside our calls.
  int resting_count() const { return holders > 0 ? count_before : blas_threads(); }
};

Gate* new_gate() noexcept;

// Never destroyed: a daemon thread may still be fitting while the process exits.
Gate* const gate = new_gate();

Gate* new_gate() noexcept {
#ifdef EIGENPCA_THREAD_LIMIT
  scipy_openblas_set_num_threads_64(blas_threads());  // OpenBLAS has read the environment
#endif
  on_fork(
      [] {
        std::unique_lock lock(gate->mutex);
        gate->wait_until_empty(lock);
        gate->has_forked = true;
        static_cast<void>(lock.release());
      },
      [] {
        gate->emptied.notify_all();
        gate->mutex.unlock();
      },
      [] { (new (gate) Gate)->has_forked = true; });
  // OpenBLAS hangs or crashes if the process's exit shuts it down during a call. So the exit waits
  // for the calls under way, and other threads that come later wait for the end.
  before_exit([] {
    std::unique_lock lock(gate->mutex);
    gate->exiting = std::this_thread::get_id();
    gate->wait_until_empty(lock);
  });
  return new Gate;  // NOLINT(bugprone-unhandled-exception-at-new)
}

int users_limit() {
#ifdef EIGENPCA_THREAD_LIMIT
  return scipy_openblas_get_num_threads_64();
#else
  const std::scoped_lock lock(gate->mutex);
  return gate->resting_count();
#endif
}

}  // namespace

void check_threads(int requested) {
  if (requested < 0) {
    throw std::invalid_argument("threads must be positive, not " + std::to_string(requested));
  }
}

int thread_count(int requested) {
  check_threads(requested);
  // The workers of a call from a later exit handler could not pass the gate.
  if (gate->exiting.load() != std::thread::id()) return 1;
  constexpr int most = 1024;
  return requested > 0 ? std::min(requested, most) : std::clamp(users_limit(), 1, usable_cores());
}

int thread_count(int requested, double most_flops) {
  return requested == 0 && most_flops < 2 * tuning.flops_to_wake_thread ? 1
                                                                        : thread_count(requested);
}

LapackTurn::LapackTurn(int threads) {
  int count = threads > 1 ? std::min(threads, usable_cores()) : 1;
  std::unique_lock lock(gate->mutex);
  if (count > 1) {
    gate->wait_until_empty(lock, true);
  } else {
    gate->emptied.wait(lock, [] {
      return gate->is_open() && (gate->holders == 0 || (gate->count == 1 && gate->waiting == 0));
    });
  }
  const auto bytes = [&] {
    const int restarted = gate->has_forked ? gate->resting_count() : 0;
    return (gate->holders + std::max(count, restarted)) * kBytesPerLapackThread;
  };
  while (!can_map(bytes())) {
    if (gate->holders > 0) {
      gate->wait_until_empty(lock, true);  // their buffer is then free for this call
    } else if (count > 1) {
      count /= 2;
    } else {
      gate->emptied.notify_all();
      refuse_size(static_cast<double>(bytes()), "LAPACK's workspace", "raise the limit on memory");
    }
  }
  const int resting = gate->resting_count();
  if (gate->holders++ > 0) return;
  gate->count = count;
  gate->count_before = resting;
  if (count == resting) return;
  set_blas_threads(count);
  gate->has_forked = false;
}

LapackTurn::~LapackTurn() {
  const std::scoped_lock lock(gate->mutex);
  if (--gate->holders > 0) return;
  // Where the program shares this OpenBLAS, a count that another thread set meanwhile stands.
  if (gate->count != gate->count_before && blas_threads() == gate->count) {
    set_blas_threads(gate->count_before);
  }
  gate->emptied.notify_all();
}

}  // namespace eigenpca
