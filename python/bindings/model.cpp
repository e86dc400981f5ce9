#include <pybind11/stl/filesystem.h>

#include "bindings.hpp"

namespace eigenpca::python {
namespace {

// Below this many multiplications, giving up the GIL takes longer than the work.
constexpr double kBriefWork = 2e5;

template <bool projects>
py::array map_rows(const Model& model, const py::handle& matrix, const py::handle& out, int threads,
                   py::object callback) {
  const Input input = input_of(matrix);
  py::array result =
      out.is_none()
          ? result_for(matrix, input, projects ? model.n_components() : model.n_features())
          : out.cast<py::array>();
  const Output output = output_of(result);
  const auto map = [&](const Progress& progress) {
    projects ? model.project(input, output, threads, progress)
             : model.recover(input, output, threads, progress);
  };
  const double size = 1.0 * input.rows() * model.n_components() * model.n_features();
  if (size < kBriefWork && callback.is_none()) {
    map({});
  } else {
    LongWork work(std::move(callback), size / 1000);
    work.run([&] { map(work.progress()); });
  }
  return result;
}

// The way for the commonest call, where a microsecond shows. None if Python must adapt the array.
template <bool projects>
py::object map_plain(const Model& model, const py::handle& matrix) {
  const auto array = py::reinterpret_borrow<py::array>(matrix);
  if (array.ndim() < 1 || array.ndim() > 2 || array.dtype().kind() != 'f' || array.itemsize() == 1)
    return py::none();
  return map_rows<projects>(model, matrix, py::none(), 0, py::none());
}

py::array measure(const Model& model, Statistic statistic, const py::handle& matrix, int threads) {
  const Input input = input_of(matrix);
  py::array result(py::dtype::of<double>(), {input.rows(), model.width_of(statistic)});
  const Output output = output_of(result);
  LongWork work(py::none(), cells_of(input));
  work.run([&] { model.measure(statistic, input, output, threads, work.progress()); });
  return result;
}

double error_ratio(const Model& model, const py::handle& matrix, const py::handle& weights,
                   int threads) {
  const Input input = input_of(matrix);
  const Weights counts = weights_of(weights);
  LongWork work(py::none(), cells_of(input));
  return work.run([&] { return model.error_ratio(input, counts, threads, work.progress()); });
}

double q_limit_from(const Model& model, double alpha, const py::handle& matrix) {
  const Input input = input_of(matrix);
  return without_gil([&] { return model.q_limit(alpha, input); });
}

py::tuple report_of(const Model& model) {
  const auto name_of = [](Solver solver) { return kSolverNames.at(static_cast<int>(solver)); };
  const Report& report = model.report();
  py::list attempts;
  for (const Attempt& attempt : report.attempts) {
    attempts.append(py::make_tuple(name_of(attempt.solver), attempt.precision, attempt.method,
                                   attempt.outcome));
  }
  return py::make_tuple(name_of(report.solver), report.precision, report.kernels, report.passes,
                        report.error_estimate, attempts);
}

template <RowMatrix<double> (Model::*get)() const>
py::array table_of(const Model& model) {
  const RowMatrix<double> table = (model.*get)();
  return py::array_t<double>({table.rows(), table.cols()}, table.data());
}

template <Model::VectorMap (Model::*get)() const>
py::array vector_of(const py::object& self) {
  const Model::VectorMap vector = (self.cast<const Model&>().*get)();
  return borrowed(vector.data(), {vector.size()}, self);
}

}  // namespace

void bind_model(py::module_& module) {
  using Path = std::filesystem::path;
  py::enum_<Statistic>(module, "Statistic")
      .value("cos2", Statistic::cos2)
      .value("q_residual", Statistic::q_residual)
      .value("hotelling_t2", Statistic::hotelling_t2)
      .value("q_contributions", Statistic::q_contributions)
      .value("t2_contributions", Statistic::t2_contributions);
  module.def("load", [](const Path& path) { return without_gil([&] { return load(path); }); });
  py::class_<Model>(module, "Model")
      .def("n_components", &Model::n_components)
      .def("n_features", &Model::n_features)
      .def("n_samples", &Model::n_samples)
      .def("total_weight", &Model::total_weight)
      .def("ddof", &Model::ddof)
      .def("center", &Model::center)
      .def("whiten", &Model::whiten)
      .def("total_variance", &Model::total_variance)
      .def("feature_names", [](const Model& model) { return texts(model.feature_names()); })
      .def("is_null", &Model::is_null)
      .def("report", report_of)
      .def("components",
           [](const py::object& self) {
             const Model::MatrixMap components = self.cast<const Model&>().components();
             return borrowed(components.data(), {components.rows(), components.cols()}, self);
           })
      .def("singular_values", vector_of<&Model::singular_values>)
      .def("explained_variance", vector_of<&Model::explained_variance>)
      .def("explained_variance_ratio", vector_of<&Model::explained_variance_ratio>)
      .def("mean", vector_of<&Model::mean>)
      .def("scale", vector_of<&Model::scale>)
      .def("feature_variance", vector_of<&Model::feature_variance>)
      .def("discarded_power_sums", &Model::discarded_power_sums)
      .def("correlations", table_of<&Model::correlations>)
      .def("contributions", table_of<&Model::contributions>)
      .def("t2_limit", [](const Model& model, double alpha,
                          int form) { return model.t2_limit(alpha, static_cast<LimitForm>(form)); })
      .def("q_limit",
           [](const Model& model, double alpha, int form) {
             return without_gil([&] { return model.q_limit(alpha, static_cast<LimitForm>(form)); });
           })
      .def("q_limit_from", q_limit_from)
      .def("measure", measure)
      .def("error_ratio", error_ratio)
      .def("to_bytes", [](const Model& model) { return py::bytes(model.to_bytes()); })
      .def_static("from_bytes", &Model::from_bytes)
      .def("save",
           [](const Model& model, const Path& path) { without_gil([&] { model.save(path); }); })
      .def("project", map_rows<true>)
      .def("project_plain", map_plain<true>)
      .def("recover_plain", map_plain<false>)
      .def("recover", map_rows<false>)
      .def("truncate",
           [](const Model& model, std::optional<Index> count, std::optional<double> share) {
             return model.truncate(Selection{count, share});
           });
}

}  // namespace eigenpca::python
