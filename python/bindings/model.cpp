
#include "bindings.hpp"

namespace eigenpca::python {
namespace {

// Below this many multiplications, giving up the GIL takes longer than the work.
constexpr double kBriefWork = 2e5;

const Model* model_of(const Model* model) { return model; }
const Model* model_of(const Rotation* rotation) { return &rotation->model(); }

using Map = void(const Input&, const Output&, int, const Progress&) const;

template <class Owner, Map Owner::* map>
py::array map_rows(const Owner& owner, const py::handle& matrix, const py::handle& out, int threads,
                   py::object callback) {
  const Input input = input_of(matrix);
  const Model& model = *model_of(&owner);
  bool gives_scores = true;
  if constexpr (std::is_same_v<Owner, Model>)
    gives_scores = map == static_cast<Map Model::*>(&Model::project);
  py::array result =
      out.is_none()
          ? result_for(matrix, input, gives_scores ? model.n_components() : model.n_features())
          : out.cast<py::array>();
  const Output output = output_of(result);
  const double size = 1.0 * input.rows() * model.n_components() * model.n_features();
  if (size < kBriefWork && callback.is_none()) {
    (owner.*map)(input, output, threads, {});
  } else {
    LongWork work(std::move(callback), size / 1000);
    work.run([&] { (owner.*map)(input, output, threads, work.progress()); });
  }
  return result;
}

// The way for the commonest call, where a microsecond shows. None if Python must adapt the array.
template <class Owner, Map Owner::* map>
py::object map_plain(const Owner& owner, const py::handle& matrix) {
  const auto array = py::reinterpret_borrow<py::array>(matrix);
  if (array.ndim() < 1 || array.ndim() > 2 || array.dtype().kind() != 'f' ||
      array.itemsize() == 1 || array.itemsize() > 8)
    return py::none();
  return map_rows<Owner, map>(owner, matrix, py::none(), 0, py::none());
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

double q_limit_from(const Model& model, double alpha, const py::handle& q) {
  return model.q_limit_from(alpha, numbers_of(q));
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

template <class Owner, Model::MatrixMap (Owner::*get)() const>
py::array matrix_of(const py::object& self) {
  const Model::MatrixMap matrix = (self.cast<const Owner&>().*get)();
  return borrowed(matrix.data(), {matrix.rows(), matrix.cols()}, self);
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
      .value("t2_contributions", Statistic::t2_contributions)
      .value("distances", Statistic::distances);
  module.def("load", [](const Path& path) { return with_file(path, [&] { return load(path); }); });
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
      .def("components", matrix_of<Model, &Model::components>)
      .def("singular_values", vector_of<&Model::singular_values>)
      .def("explained_variance", vector_of<&Model::explained_variance>)
      .def("explained_variance_ratio", vector_of<&Model::explained_variance_ratio>)
      .def("mean", vector_of<&Model::mean>)
      .def("scale", vector_of<&Model::scale>)
      .def("feature_variance", vector_of<&Model::feature_variance>)
      .def("feature_weights", vector_of<&Model::feature_weights>)
      .def("loadings", table_of<&Model::loadings>)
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
           [](const Model& model, const Path& path) { with_file(path, [&] { model.save(path); }); })
      .def("project", map_rows<Model, &Model::project>)
      .def("project_plain", map_plain<Model, &Model::project>)
      .def("recover_plain", map_plain<Model, &Model::recover>)
      .def("recover", map_rows<Model, &Model::recover>)
      .def("impute", map_rows<Model, &Model::impute>)
      .def("impute_plain", map_plain<Model, &Model::impute>)
      .def("rotate",
           [](const Model& model, int method) {
             return without_gil([&] { return model.rotate(static_cast<RotationMethod>(method)); });
           })
      .def("truncate",
           [](const Model& model, std::optional<Index> count, std::optional<double> share) {
             return model.truncate(Selection{count, share});
           });
  py::class_<Rotation>(module, "Rotation")
      .def("loadings", matrix_of<Rotation, &Rotation::loadings>)
      .def("score_correlations", matrix_of<Rotation, &Rotation::score_correlations>)
      .def("explained_variance",
           [](const py::object& self) {
             const Model::VectorMap variance = self.cast<const Rotation&>().explained_variance();
             return borrowed(variance.data(), {variance.size()}, self);
           })
      .def("project", map_rows<Rotation, &Rotation::project>)
      .def("project_plain", map_plain<Rotation, &Rotation::project>);
}

}  // namespace eigenpca::python
