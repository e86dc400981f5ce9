// How many threads a call uses, and how LAPACK is held to that.
#pragma once

// A routine's name in the LAPACK that is linked.
#ifdef EIGENPCA_SCIPY_OPENBLAS
#define EIGENPCA_BLAS(name) scipy_##name
#else
#define EIGENPCA_BLAS(name) name
#endif

namespace eigenpca {

// The requested count, or for 0 the default: the limit that threadpoolctl, joblib or
// OMP_NUM_THREADS has set, and no more than the usable cores.
int thread_count(int requested);
// The same for work of at most this many flops. Counting the cores takes a system call, which work
// too short for a second thread is spared.
int thread_count(int requested, double most_flops);

void check_threads(int requested);

// Held around every LAPACK call. OpenBLAS has one thread count for the whole process, so calls on
// one thread run side by side, threaded calls take turns, and the count is put back afterwards.
// A fork, and the process's exit, wait until no turn is held. Short of memory for OpenBLAS's
// buffers, it takes fewer threads, or throws TooLarge.
class LapackTurn {
 public:
  explicit LapackTurn(int threads);
  ~LapackTurn();
  LapackTurn(const LapackTurn&) = delete;
  LapackTurn& operator=(const LapackTurn&) = delete;
};

}  // namespace eigenpca
