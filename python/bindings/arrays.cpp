#include "arrays.hpp"

#include <pybind11/stl.h>

#include <array>
#include <string>

namespace eigenpca::python {
namespace {

bool is_swapped(const py::dtype& dtype) {
  return dtype.byteorder() == (PY_LITTLE_ENDIAN != 0 ? '>' : '<');
}

py::array as_array(const py::handle& object) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("expected a NumPy array");
  return py::reinterpret_borrow<py::array>(object);
}

DenseView plain_vector(const py::handle& object) {
  const DenseView view = view_of(as_array(object));
  const bool is_plain = view.rows == 1 && !view.byte_swapped &&
                        (view.cols <= 1 || view.col_stride == as_array(object).itemsize());
  if (!is_plain) throw py::value_error("a sparse matrix's arrays must be contiguous vectors");
  return view;
}

}  // namespace

Type type_in(const py::dtype& dtype) {
  const auto by_size = [&](const std::array<Type, 4>& types) {
    const Index size = dtype.itemsize();
    return types.at(size == 8 ? 3 : size / 2);
  };
  switch (dtype.kind()) {
    case 'b':
      return Type::boolean;
    case 'i':
      return by_size({Type::int8, Type::int16, Type::int32, Type::int64});
    case 'u':
      return by_size({Type::uint8, Type::uint16, Type::uint32, Type::uint64});
    case 'f':
      if (dtype.itemsize() > 8) return Type::long_double;
      if (dtype.itemsize() == 1) break;  // another library's float, such as float8_e5m2
      return by_size({Type::float16, Type::float16, Type::float32, Type::float64});
    case 'V':  // NumPy has neither type, and Python lets no other such cells through
      if (dtype.itemsize() == 2) return Type::bfloat16;
      if (dtype.itemsize() == 16) return Type::double_pair;
      break;
    default:
      break;
  }
  throw py::type_error("expected real numbers, not " + std::string(py::str(dtype)));
}

DenseView view_of(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const Index last = array.ndim() - 1;
  if (last != 0 && last != 1) throw py::value_error("expected a matrix or a vector");
  return {array.data(),
          type_in(dtype),
          last == 1 ? array.shape(0) : 1,
          array.shape(last),
          last == 1 ? array.strides(0) : 0,
          array.strides(last),
          is_swapped(dtype)};
}

Input input_of(const py::handle& matrix) {
  if (!py::isinstance<py::tuple>(matrix)) return view_of(as_array(matrix));
  const auto parts = py::reinterpret_borrow<py::tuple>(matrix);
  const DenseView values = plain_vector(parts[0]);
  const DenseView columns = plain_vector(parts[1]);
  const DenseView starts = plain_vector(parts[2]);
  if (starts.type != columns.type || starts.cols == 0 || values.cols != columns.cols) {
    throw py::value_error("a sparse matrix's arrays do not belong together");
  }
  return SparseView{values.data, values.type, starts.cols - 1, parts[3].cast<Index>(),
                    values.cols, starts.data, columns.data,    columns.type};
}

Table::Table(const py::tuple& table)
    : input(input_of(table[0])), names(table[1].cast<std::vector<std::string>>()) {
  const py::object dtypes = table[2];
  if (dtypes.is_none() || input.dense() == nullptr) return;
  for (const py::handle dtype : dtypes) column_types_.push_back(type_in(dtype.cast<py::dtype>()));
  DenseView view = *input.dense();
  if (static_cast<Index>(column_types_.size()) != view.cols)
    throw py::value_error("expected a type for each column");
  view.column_types = column_types_.data();
  input = view;
}

DenseView column_of(const py::handle& vector) {
  DenseView view = view_of(as_array(vector));
  std::swap(view.rows, view.cols);
  std::swap(view.row_stride, view.col_stride);
  return view;
}

Weights weights_of(const py::handle& weights) {
  return weights.is_none() ? Weights() : Weights(column_of(weights));
}

std::vector<double> numbers_of(const py::handle& vector) {
  if (vector.is_none()) return {};
  const auto array = vector.cast<py::array_t<double, py::array::c_style | py::array::forcecast>>();
  return {array.data(), array.data() + array.size()};
}

OutputView output_of(py::array& array) {
  if (array.ndim() < 1 || array.ndim() > 2)
    throw py::value_error("out must be a matrix or a vector");
  if (array.dtype().kind() != 'f' || array.itemsize() == 1)
    throw py::value_error("out must hold float32 or float64");
  const DenseView view = view_of(array);
  if (view.byte_swapped) throw py::value_error("out must be in this machine's byte order");
  if (!array.writeable()) throw py::value_error("out is read-only");
  return {array.mutable_data(), view.type, view.rows, view.cols, view.row_stride, view.col_stride};
}

py::array result_for(const py::handle& matrix, const Input& input, Index cols) {
  const bool single = input.type() == Type::float32 || input.type() == Type::float16 ||
                      input.type() == Type::bfloat16;
  const py::dtype dtype = single ? py::dtype::of<float>() : py::dtype::of<double>();
  if (input.dense() != nullptr && as_array(matrix).ndim() == 1) {
    return py::array(dtype, py::array::ShapeContainer{cols});
  }
  return {dtype, {input.rows(), cols}};
}

py::array borrowed(const double* data, py::array::ShapeContainer shape, const py::handle& owner) {
  py::array array(py::dtype::of<double>(), std::move(shape), data, owner);
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

}  // namespace eigenpca::python
