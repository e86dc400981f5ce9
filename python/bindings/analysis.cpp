#include "bindings.hpp"

namespace eigenpca::python {
namespace {

Index count_components(const py::tuple& given, const py::handle& chosen, py::object callback) {
  const Table table(given);
  LongWork work(std::move(callback), HUGE_VAL);
  ParallelAnalysisOptions options;
  read(chosen, "scale", options.scale);
  read(chosen, "alpha", options.alpha);
  read(chosen, "n_shuffles", options.n_shuffles);
  read(chosen, "seed", options.seed);
  read(chosen, "threads", options.threads);
  options.progress = work.progress();
  options.feature_names = table.names;
  return work.run([&] { return parallel_analysis(table.input, options); });
}

py::tuple validate(const py::tuple& given, Index most, const py::handle& chosen,
                   py::object callback) {
  const Table table(given);
  LongWork work(std::move(callback), HUGE_VAL);
  CrossValidationOptions options;
  read(chosen, "scale", options.scale);
  read(chosen, "n_folds", options.n_folds);
  read(chosen, "seed", options.seed);
  read(chosen, "threads", options.threads);
  options.progress = work.progress();
  options.feature_names = table.names;
  const CrossValidation found =
      work.run([&] { return cross_validate(table.input, most, options); });
  return py::make_tuple(found.n_components, found.errors);
}

py::array fill(const py::tuple& given, Index count, const py::handle& chosen) {
  const Table table(given);
  LongWork work(py::none(), HUGE_VAL);
  ImputeOptions options;
  read(chosen, "scale", options.scale);
  read(chosen, "tolerance", options.tolerance);
  read(chosen, "max_iterations", options.max_iterations);
  read(chosen, "threads", options.threads);
  options.progress = work.progress();
  options.feature_names = table.names;
  py::array result = result_for(given[0], table.input, table.input.cols());
  const Output output = output_of(result);
  work.run([&] { impute(table.input, count, output, options); });
  return result;
}

}  // namespace

void bind_analysis(py::module_& module) {
  module.def("parallel_analysis", count_components);
  module.def("cross_validate", validate);
  module.def("impute", fill);
  module.def("most_likely_count", most_likely_count);
}

}  // namespace eigenpca::python
