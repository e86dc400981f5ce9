// The parts of the extension module. Python has already checked the types of all arguments.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <array>
#include <cerrno>
#include <string>
#include <type_traits>
#include <vector>

#include "arrays.hpp"
#include "long_work.hpp"

namespace eigenpca::python {

// In the order of the Solver enumeration.
constexpr std::array<const char*, 5> kSolverNames{"auto", "covariance", "gram", "krylov", "svd"};
// In the order of the LimitForm enumeration.
constexpr std::array<const char*, 3> kLimitFormNames{"new", "training", "pls_toolbox"};

// In the order of the RotationMethod enumeration.
constexpr std::array<const char*, 2> kRotationNames{"varimax", "promax"};

// Work on a file, without the GIL. Trouble with the file system becomes OSError.
template <class Work>
auto with_file(const std::filesystem::path& path, const Work& work) {
  try {
    return without_gil(work);
  } catch (const std::filesystem::filesystem_error& error) {
    const py::str name(py::cast(path));
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, name.ptr());
    throw py::error_already_set();
  }
}

// Options cross as one object, whose attributes have the names of the core's fields.
template <class Field>
void read(const py::handle& options, const char* name, Field& field) {
  field = options.attr(name).cast<Field>();
}

// Python's Options is a named tuple, and is unpacked: looking up its names would take a tenth of
// a tiny fit's time.
inline Options options_of(const py::handle& chosen) {
  const auto fields = chosen.cast<py::tuple>();
  Options options;
  Index next = 0;
  const auto take = [&](auto&... members) {
    ((members = fields[next++].cast<std::decay_t<decltype(members)>>()), ...);
  };
  int solver = 0;
  take(options.n_components, options.variance, options.center, options.scale, options.whiten,
       options.ddof, solver, options.threads);
  options.solver = static_cast<Solver>(solver);
  options.feature_weights = numbers_of(fields[next]);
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
void bind_chunks(py::module_& module);
void bind_analysis(py::module_& module);

}  // namespace eigenpca::python
