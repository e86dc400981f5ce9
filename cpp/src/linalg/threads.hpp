// How many threads a call uses, and how LAPACK is held to that.
#pragma once

namespace eigenpca {

// The requested count, or for 0 the default: OpenBLAS's own count, which threadpoolctl, joblib and
// OMP_NUM_THREADS set (without OpenBLAS, that variable), and no more than the CPU affinity allows.
int thread_count(int requested);

void check_threads(int requested);

// Held around every LAPACK call. OpenBLAS has one thread count for the whole process, so calls on
// one thread run side by side, threaded calls take turns, and the count is put back afterwards.
// A fork, and the process's exit, wait until no turn is held.
class LapackTurn {
 public:
  explicit LapackTurn(int threads);
  ~LapackTurn();
  LapackTurn(const LapackTurn&) = delete;
  LapackTurn& operator=(const LapackTurn&) = delete;
};

}  // namespace eigenpca
