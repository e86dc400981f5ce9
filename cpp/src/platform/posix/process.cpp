#include "platform/process.hpp"

#include <pthread.h>

#include <cstdlib>

namespace eigenpca {

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

void before_exit(void (*action)()) noexcept { std::atexit(action); }

}  // namespace eigenpca
