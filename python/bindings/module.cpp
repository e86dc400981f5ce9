#include <cstring>

#include "bindings.hpp"

namespace py = pybind11;

namespace {

// A path or a column's name in a message need not be valid UTF-8.
py::object text(const char* message) {
  return py::reinterpret_steal<py::object>(PyUnicode_DecodeUTF8(
      message, static_cast<Py_ssize_t>(std::strlen(message)), "surrogateescape"));
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const eigenpca::BadRow& error) {
    // These let Python say where in the whole a cell of one slice is.
    const py::object value = py::handle(PyExc_ValueError)(text(error.what()));
    const auto& [before, after] = error.wording();
    value.attr("row") = error.row();
    value.attr("wording") = py::make_tuple(text(before.c_str()), text(after.c_str()));
    PyErr_SetObject(PyExc_ValueError, value.ptr());
  } catch (const std::invalid_argument& error) {
    PyErr_SetObject(PyExc_ValueError, text(error.what()).ptr());
  } catch (const eigenpca::TooLarge& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError,
                    "out of memory; use fewer threads, or pass fewer rows at once");
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  namespace python = eigenpca::python;
  module.attr("version") = EIGENPCA_VERSION;
  module.attr("solvers") = py::tuple(py::cast(python::kSolverNames));
  module.attr("limit_forms") = py::tuple(py::cast(python::kLimitFormNames));
  module.attr("rotations") = py::tuple(py::cast(python::kRotationNames));
  py::register_local_exception_translator(translate);
  python::bind_model(module);
  python::bind_fit(module);
  python::bind_accumulator(module);
  python::bind_chunks(module);
  python::bind_analysis(module);
}
