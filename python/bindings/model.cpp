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

template <Model::VectorMap (Model::*get)() const>
py::array vector_of(const py::object& self) {
  const Model::VectorMap vector = (self.cast<const Model&>().*get)();
  return borrowed(vector.data(), {vector.size()}, self);
}

}  // namespace

void bind_model(py::module_& module) {
  py::class_<Model>(module, "Model")
      .def("n_components", &Model::n_components)
      .def("n_features", &Model::n_features)
      .def("n_samples", &Model::n_samples)
      .def("total_weight", &Model::total_weight)
      .def("ddof", &Model::ddof)
      .def("whiten", &Model::whiten)
      .def("total_variance", &Model::total_variance)
      .def("feature_names", &Model::feature_names)
      .def("is_null", &Model::is_null)
      .def("report",
           [](const Model& model) {
             const Report& report = model.report();
             return py::make_tuple(kSolverNames.at(static_cast<int>(report.solver)),
                                   report.precision, report.kernels, report.passes,
                                   report.error_estimate);
           })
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
      .def("project", map_rows<true>)
      .def("recover", map_rows<false>)
      .def("truncate",
           [](const Model& model, std::optional<Index> count, std::optional<double> share) {
             return model.truncate(Selection{count, share});
           });
}

}  // namespace eigenpca::python
