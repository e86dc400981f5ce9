// Fitting chunks: the core asks Python for each pass, and Python has it applied to each chunk.
#include "bindings.hpp"

namespace eigenpca::python {
namespace {

Model fit_chunks(const py::handle& described, const py::object& run, const py::handle& chosen,
                 const py::handle& weights) {
  Chunking chunking;
  read(described, "rows", chunking.rows);
  read(described, "cols", chunking.cols);
  chunking.type = type_in(described.attr("dtype"));
  read(described, "entries", chunking.entries);
  read(described, "by_columns", chunking.by_columns);
  read(described, "edges", chunking.edges);
  read(described, "nanoseconds_per_byte", chunking.nanoseconds_per_byte);
  const py::object sample = described.attr("sample");
  if (!sample.is_none()) chunking.sample = input_of(sample);
  LongWork work(py::none(), HUGE_VAL);
  Options options = options_of(chosen);
  options.weights = weights_of(weights);
  options.progress = work.progress();
  read(described, "names", options.feature_names);
  const auto run_pass = [&](const Pass& pass) {
    Partial total;
    work.with_gil([&] { std::swap(total, run(pass).cast<Partial&>()); });
    return total;
  };
  return work.run([&] { return fit(chunking, run_pass, options); });
}

template <class Item>
auto pickled() {
  return py::pickle(
      [](const Item& item) { return py::bytes(item.to_bytes()); },
      [](const py::bytes& bytes) { return Item::from_bytes(std::string_view(bytes)); });
}

}  // namespace

void bind_chunks(py::module_& module) {
  py::class_<Partial>(module, "Partial")
      .def(py::init<>())
      .def("add", [](Partial& total, const Partial& other,
                     int threads) { without_gil([&] { total.add(other, threads); }); })
      .def("take",
           [](Partial& total, Partial& other, int threads) {
             without_gil([&] { total.add(std::exchange(other, {}), threads); });
           })
      .def("__sizeof__",
           [](const Partial& partial) { return static_cast<Index>(partial.bytes_held()); })
      .def(pickled<Partial>());
  py::class_<Pass>(module, "Pass")
      .def("chunks", &Pass::chunks)
      .def("apply",
           [](const Pass& pass, Index chunk, const py::handle& cells, int threads) {
             const Input input = input_of(cells);
             return without_gil([&] { return pass.apply(chunk, input, threads); });
           })
      .def(pickled<Pass>());
  module.def("default_threads", default_threads);
  module.def("fit_chunks", fit_chunks);
}

}  // namespace eigenpca::python
