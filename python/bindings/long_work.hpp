// Running the core without the GIL, while Ctrl-C and progress callbacks still get through.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <optional>
#include <thread>
#include <type_traits>

#include "eigenpca/options.hpp"

namespace eigenpca::python {

namespace py = pybind11;

class LongWork {
 public:
  // `callback` is None or takes (done, total). Work on few cells is too brief to interrupt.
  LongWork(py::object callback, double cells)
      : callback_(std::move(callback)), observed_(!callback_.is_none() || cells > 1e4) {}

  // For the core's options. It must be called on this thread, within run().
  Progress progress() {
    if (!observed_) return {};
    return [this](Index done, Index total) {
      with_gil([&] {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        if (!callback_.is_none()) callback_(done, total);
      });
    };
  }

  // Likewise.
  template <class Work>
  void with_gil(const Work& work) {
    take_gil();
    const auto failure = caught(work);
    state_ = PyEval_SaveThread();
    if (failure) std::rethrow_exception(failure);
  }

  template <class Work>
  auto run(const Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      state_ = PyEval_SaveThread();
      const auto failure = caught(work);
      take_gil();
      if (failure) std::rethrow_exception(failure);
    } else {
      std::optional<decltype(work())> result;
      run([&] { result.emplace(work()); });
      return std::move(result.value());
    }
  }

 private:
  template <class Work>
  static std::exception_ptr caught(const Work& work) {
    try {
      work();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  // Once the interpreter is exiting, Python ends a daemon thread here by unwinding it, which would
  // free Python objects without the GIL. The thread waits for the process to end instead.
  void take_gil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

  py::object callback_;
  bool observed_;
  PyThreadState* state_ = nullptr;
};

// For work that reports no progress.
template <class Work>
auto without_gil(const Work& work) {
  return LongWork(py::none(), 0).run(work);
}

inline double cells_of(const Input& input) {
  return static_cast<double>(input.rows()) * static_cast<double>(input.cols());
}

}  // namespace eigenpca::python
