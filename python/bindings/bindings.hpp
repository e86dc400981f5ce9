// The parts of the extension module. Python has already checked the types of all arguments.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "long_work.hpp"

namespace eigenpca::python {

// In the order of the Solver enumeration.
constexpr std::array<const char*, 5> kSolverNames{"auto", "covariance", "gram", "krylov", "svd"};

// The options that every way of fitting shares, in the order in which Python passes them.
inline Options options_of(std::optional<Index> count, std::optional<double> share, bool center,
                          bool scale, bool whiten, double ddof, int solver, int threads) {
  return {{count, share}, center, scale, whiten, ddof, {}, static_cast<Solver>(solver),
          threads,        {},     {}};
}

// A name that C++ gave need not be valid UTF-8.
inline py::list texts(const std::vector<std::string>& names) {
  py::list list;
  for (const std::string& name : names)
    list.append(py::bytes(name).attr("decode")("utf-8", "replace"));
  return list;
}

void bind_model(py::module_& module);
void bind_fit(py::module_& module);
void bind_accumulator(py::module_& module);
void bind_analysis(py::module_& module);

}  // namespace eigenpca::python
