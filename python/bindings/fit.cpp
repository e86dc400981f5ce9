#include <vector>

#include "bindings.hpp"

namespace eigenpca::python {
namespace {

Model fit_rows(const py::tuple& given, const py::handle& chosen, const py::handle& weights,
               py::object callback) {
  const Table table(given);
  LongWork work(std::move(callback), cells_of(table.input));
  Options options = options_of(chosen);
  options.weights = weights_of(weights);
  options.progress = work.progress();
  options.feature_names = table.names;
  return work.run([&] { return fit(table.input, options); });
}

Model fit_apart(const py::list& given, const std::vector<std::string>& names,
                const py::handle& chosen, const py::handle& weights, py::object callback) {
  std::vector<DenseView> columns;
  for (const py::handle column : given) columns.push_back(column_of(column));
  LongWork work(std::move(callback), HUGE_VAL);
  Options options = options_of(chosen);
  options.weights = weights_of(weights);
  options.progress = work.progress();
  options.feature_names = names;
  return work.run([&] { return fit_columns(columns, options); });
}

// The way for the commonest call, where a microsecond shows. None if Python must adapt the array.
py::object fit_plain(const py::handle& matrix, const py::handle& chosen) {
  const auto array = py::reinterpret_borrow<py::array>(matrix);
  if (array.ndim() != 2 || array.dtype().kind() != 'f' || array.itemsize() == 1) return py::none();
  const Input input = view_of(array);
  LongWork work(py::none(), cells_of(input));
  Options options = options_of(chosen);
  options.progress = work.progress();
  return py::cast(work.run([&] { return fit(input, options); }));
}

py::array covariance_of(const py::tuple& given, const py::handle& chosen,
                        const py::handle& weights) {
  const Table table(given);
  LongWork work(py::none(), cells_of(table.input));
  Options options = options_of(chosen);
  options.weights = weights_of(weights);
  options.progress = work.progress();
  options.feature_names = table.names;
  const Index cols = table.input.cols();
  check_covariance_size(cols);
  py::array result(py::dtype::of<double>(), {cols, cols});
  const Output output = output_of(result);
  work.run([&] { covariance(table.input, output, options); });
  return result;
}

Model fit_matrix(const py::tuple& given, const py::handle& chosen) {
  const Table table(given);
  CovarianceOptions options;
  read(chosen, "n_components", options.n_components);
  read(chosen, "variance", options.variance);
  read(chosen, "whiten", options.whiten);
  read(chosen, "mean", options.mean);
  read(chosen, "scale", options.scale);
  read(chosen, "n_samples", options.n_samples);
  read(chosen, "ddof", options.ddof);
  options.feature_weights = numbers_of(chosen.attr("feature_weights"));
  options.feature_names = table.names;
  return without_gil([&] { return fit_covariance(table.input, options); });
}

}  // namespace

void bind_fit(py::module_& module) {
  module.def("check_options", [](const py::handle& chosen) { check_options(options_of(chosen)); });
  module.def("fit", fit_rows);
  module.def("fit_columns", fit_apart);
  module.def("fit_plain", fit_plain);
  module.def("covariance", covariance_of);
  module.def("fit_covariance", fit_matrix);
}

}  // namespace eigenpca::python
