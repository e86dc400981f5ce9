#include "linalg/threads.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>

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

// OpenBLAS ends the process if it cannot map a buffer or a stack for each thread that works in it.
// Under a limit on address space, that room is therefore tried for beforehand.
bool has_room_for(int threads) {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return true;
  const std::size_t bytes = threads * (std::size_t{48} << 20);
  void* room = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

struct Gate {
  std::mutex mutex;
  std::condition_variable emptied;
  int holders = 0;
  int waiting = 0;     // for the gate to empty; they keep further holders out
  int count = 0;       // in force while there are holders
  int configured = 0;  // what the last holder puts back

  void wait_until_empty(std::unique_lock<std::mutex>& lock) {
    ++waiting;
    emptied.wait(lock, [&] { return holders == 0; });
    --waiting;
  }
};

// Never destroyed: a daemon thread may still be fitting while the process exits.
Gate* const gate = []() noexcept {
  pthread_atfork(
      [] {
        std::unique_lock lock(gate->mutex);
        gate->wait_until_empty(lock);
        static_cast<void>(lock.release());
      },
      [] { gate->mutex.unlock(); }, [] { new (gate) Gate; });
  return new Gate;  // NOLINT(bugprone-unhandled-exception-at-new)
}();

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
  const auto can_join = [&] { return count == 1 && gate->count == 1 && gate->waiting == 0; };
  if (count == 1) {
    gate->emptied.wait(lock, [&] { return gate->holders == 0 || can_join(); });
  } else {
    gate->wait_until_empty(lock);
  }
  // After a fork, the first call starts all of OpenBLAS's threads again.
  const int configured = gate->holders > 0 ? gate->configured : configured_count();
  if (!has_room_for(gate->holders + std::max(count, configured))) throw std::bad_alloc();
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
