// Forks and the process's exit. Windows has no fork, and ends all other threads before a library
// hears of the exit, so there the actions are never called.
#pragma once

namespace eigenpca {

// Any may be null.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

// Also when the library is unloaded. Other threads are still running.
void before_exit(void (*action)()) noexcept;

}  // namespace eigenpca
