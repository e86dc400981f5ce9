#include "linalg/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>

#include "kernels/address_space.hpp"
#include "linalg/lapack_routines.hpp"

namespace eigenpca {
namespace {

int usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

#ifdef EIGENPCA_OPENBLAS
int configured_count() { return EIGENPCA_BLAS(openblas_get_num_threads)(); }
void configure_count(int count) { EIGENPCA_BLAS(openblas_set_num_threads)(count); }
#else
int configured_count() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long count = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  return count > 0 ? static_cast<int>(std::min(count, 1L << 16)) : usable_cores();
}
void configure_count(int /*count*/) {}
#endif

// OpenBLAS maps a buffer and a stack for each thread that works in it, and exits if it cannot.
constexpr std::size_t kBytesPerLapackThread = std::size_t{48} << 20;

struct Gate {
  std::mutex mutex;
  std::condition_variable emptied;
  int holders = 0;
  int waiting = 0;          // for the gate to empty; they keep further holders out
  int count = 0;            // in force while there are holders
  int configured = 0;       // what the last holder puts back
  std::thread::id exiting;  // once set, only this thread may enter

  void wait_until_empty(std::unique_lock<std::mutex>& lock) {
    ++waiting;
    emptied.wait(lock, [&] { return holders == 0; });
    --waiting;
  }
};

Gate* new_gate() noexcept;

// Never destroyed: a daemon thread may still be fitting while the process exits.
Gate* const gate = new_gate();

Gate* new_gate() noexcept {
  pthread_atfork(
      [] {
        std::unique_lock lock(gate->mutex);
        gate->wait_until_empty(lock);
        static_cast<void>(lock.release());
      },
      [] { gate->mutex.unlock(); }, [] { new (gate) Gate; });
  return new Gate;  // NOLINT(bugprone-unhandled-exception-at-new)
}

// OpenBLAS hangs or crashes if the process's exit shuts it down during a call. So the exit waits
// for the calls under way, and other threads that come later wait for the end.
const struct ExitGuard {
  ~ExitGuard() {
    std::unique_lock lock(gate->mutex);
    gate->exiting = std::this_thread::get_id();
    gate->wait_until_empty(lock);
  }
} exit_guard;

}  // namespace

void check_threads(int requested) {
  if (requested < 0) {
    throw std::invalid_argument("threads must be positive, not " + std::to_string(requested));
  }
}

int thread_count(int requested) {
  check_threads(requested);
  constexpr int most = 1024;
  if (requested > 0) return std::min(requested, most);
  const std::scoped_lock lock(gate->mutex);
  const int configured = gate->holders > 0 ? gate->configured : configured_count();
  return std::clamp(configured, 1, usable_cores());
}

LapackTurn::LapackTurn(int threads) {
  const int count = threads > 1 ? std::min(threads, usable_cores()) : 1;
  std::unique_lock lock(gate->mutex);
  const auto may_enter = [&] {
    if (gate->exiting != std::thread::id() && gate->exiting != std::this_thread::get_id())
      return false;
    return gate->holders == 0 || (count == 1 && gate->count == 1 && gate->waiting == 0);
  };
  gate->waiting += count > 1 ? 1 : 0;
  gate->emptied.wait(lock, may_enter);
  gate->waiting -= count > 1 ? 1 : 0;
  // After a fork, the first call starts all of OpenBLAS's threads again.
  const int configured = gate->holders > 0 ? gate->configured : configured_count();
  if (!can_map((gate->holders + std::max(count, configured)) * kBytesPerLapackThread)) {
    throw std::bad_alloc();
  }
  if (gate->holders++ > 0) return;
  gate->count = count;
  gate->configured = configured;
  if (count != gate->configured) configure_count(count);
}

LapackTurn::~LapackTurn() {
  const std::scoped_lock lock(gate->mutex);
  if (--gate->holders > 0) return;
  // A limit that another thread set meanwhile stands.
  if (gate->count != gate->configured && configured_count() == gate->count) {
    configure_count(gate->configured);
  }
  gate->emptied.notify_all();
}

}  // namespace eigenpca
