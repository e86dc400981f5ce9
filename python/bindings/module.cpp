#include "bindings.hpp"

namespace py = pybind11;

PYBIND11_MODULE(_core, module) {
  module.attr("version") = EIGENPCA_VERSION;
  module.attr("solvers") = py::tuple(py::cast(eigenpca::python::kSolverNames));
  eigenpca::python::bind_model(module);
  eigenpca::python::bind_fit(module);
}
