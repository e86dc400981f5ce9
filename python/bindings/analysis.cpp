#include <string>
#include <vector>

#include "bindings.hpp"

namespace eigenpca::python {
namespace {

using Names = std::vector<std::string>;

Index count_components(const py::handle& matrix, bool scale, double alpha, Index n_shuffles,
                       std::uint64_t seed, int threads, py::object callback, Names names) {
  const Input input = input_of(matrix);
  LongWork work(std::move(callback), HUGE_VAL);
  const ParallelAnalysisOptions options{scale,   alpha,           n_shuffles,      seed,
                                        threads, work.progress(), std::move(names)};
  return work.run([&] { return parallel_analysis(input, options); });
}

py::array fill(const py::handle& matrix, Index count, bool scale, double tolerance,
               Index max_iterations, int threads, Names names) {
  const Input input = input_of(matrix);
  LongWork work(py::none(), HUGE_VAL);
  const ImputeOptions options{scale,   tolerance,       max_iterations,
                              threads, work.progress(), std::move(names)};
  py::array result = result_for(matrix, input, input.cols());
  const Output output = output_of(result);
  work.run([&] { impute(input, count, output, options); });
  return result;
}

}  // namespace

void bind_analysis(py::module_& module) {
  module.def("parallel_analysis", count_components);
  module.def("impute", fill);
}

}  // namespace eigenpca::python
