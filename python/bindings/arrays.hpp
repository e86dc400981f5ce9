// NumPy arrays as the core's views, and the core's arrays as NumPy's. Nothing is copied.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <string>
#include <vector>

#include "eigenpca/eigenpca.hpp"

namespace eigenpca::python {

namespace py = pybind11;

Type type_in(const py::dtype& dtype);

// A matrix, or a vector as one row.
DenseView view_of(const py::array& array);

// An array as above, or compressed rows as the tuple (values, columns, starts, number of columns).
Input input_of(const py::handle& matrix);

// Python's Table, a named tuple that begins with such rows, and their columns' names and types.
class Table {
  std::vector<Type> column_types_;

 public:
  explicit Table(const py::tuple& table);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  Input input;
  std::vector<std::string> names;
};

// A vector as one column.
DenseView column_of(const py::handle& vector);

// None, or a vector.
Weights weights_of(const py::handle& weights);

// A copy of a vector; None gives an empty one.
std::vector<double> numbers_of(const py::handle& vector);

OutputView output_of(py::array& array);

// An array for results of this input: float32 for float32 and shorter floats, else float64. It is a
// vector if the input is.
py::array result_for(const py::handle& matrix, const Input& input, Index cols);

// A read-only view that keeps its owner alive.
py::array borrowed(const double* data, py::array::ShapeContainer shape, const py::handle& owner);

}  // namespace eigenpca::python
