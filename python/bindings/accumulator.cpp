// Every call gives up the GIL before it takes the accumulator's lock: its holder may want the GIL.

#include "bindings.hpp"

namespace eigenpca::python {
namespace {

template <auto get>
auto locked(const Accumulator& total) {
  return without_gil([&] { return (total.*get)(); });
}

void update(Accumulator& total, const py::tuple& batch, const py::handle& weights) {
  const Table table(batch);
  const Weights counts = weights_of(weights);
  LongWork work(py::none(), cells_of(table.input));
  work.run([&] { total.update(table.input, counts, work.progress(), table.names); });
}

Model fit_total(const Accumulator& total, const py::handle& chosen, py::object callback) {
  LongWork work(std::move(callback), HUGE_VAL);
  Options options = options_of(chosen);
  options.progress = work.progress();
  return work.run([&] { return total.fit(options); });
}

}  // namespace

void bind_accumulator(py::module_& module) {
  using Path = std::filesystem::path;
  py::class_<Accumulator>(module, "Accumulator")
      .def(py::init<std::optional<Index>, int>())
      .def("update", update)
      .def("seal", [](Accumulator& total) { without_gil([&] { total.seal(); }); })
      .def("merge", [](Accumulator& total,
                       const Accumulator& other) { without_gil([&] { total.merge(other); }); })
      .def("fit", fit_total)
      .def("n_samples", locked<&Accumulator::n_samples>)
      .def("total_weight", locked<&Accumulator::total_weight>)
      .def("n_features", locked<&Accumulator::n_features>)
      .def("max_components", locked<&Accumulator::max_components>)
      .def("feature_names",
           [](const Accumulator& total) {
             return texts(locked<&Accumulator::feature_names>(total));
           })
      .def(
          "to_bytes",
          [](const Accumulator& total) { return py::bytes(locked<&Accumulator::to_bytes>(total)); })
      .def("save", [](const Accumulator& total,
                      const Path& path) { with_file(path, [&] { total.save(path); }); })
      .def_static("from_bytes", &Accumulator::from_bytes)
      .def_static("load", [](const Path& path, int threads) {
        return with_file(path, [&] { return Accumulator::load(path, threads); });
      });
}

}  // namespace eigenpca::python
