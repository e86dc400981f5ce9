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
// In the order of the LimitForm enumeration.
constexpr std::array<const char*, 3> kLimitFormNames{"new", "training", "pls_toolbox"};

// Options cross as one object, whose attributes have the names of the core's fields.
template <class Field>
void read(const py::handle& options, const char* name, Field& field) {
  field = options.attr(name).cast<Field>();
}

inline void read_selection(const py::handle& chosen, Selection& selection) {
  read(chosen, "n_components", selection.n_components);
  read(chosen, "variance", selection.variance);
}

inline Options options_of(const py::handle& chosen) {
  Options options;
  read_selection(chosen, options);
  read(chosen, "center", options.center);
  read(chosen, "scale", options.scale);
  read(chosen, "whiten", options.whiten);
  read(chosen, "ddof", options.ddof);
  options.solver = static_cast<Solver>(chosen.attr("solver").cast<int>());
  read(chosen, "threads", options.threads);
  return options;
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
