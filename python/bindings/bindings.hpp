// The parts of the extension module. Python has already checked the types of all arguments.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>

#include "arrays.hpp"
#include "long_work.hpp"

namespace eigenpca::python {

// In the order of the Solver enumeration.
constexpr std::array<const char*, 5> kSolverNames{"auto", "covariance", "gram", "krylov", "svd"};

void bind_model(py::module_& module);
void bind_fit(py::module_& module);

}  // namespace eigenpca::python
