#include <string>
#include <vector>

#include "bindings.hpp"

namespace eigenpca::python {
namespace {

using Names = std::vector<std::string>;

void check(std::optional<Index> count, std::optional<double> share, bool center, bool scale,
           bool whiten, double ddof, int solver, int threads) {
  check_options(options_of(count, share, center, scale, whiten, ddof, solver, threads));
}

Model fit_rows(const py::handle& matrix, std::optional<Index> count, std::optional<double> share,
               bool center, bool scale, bool whiten, double ddof, int solver, int threads,
               const py::handle& weights, py::object callback, Names names) {
  const Input input = input_of(matrix);
  LongWork work(std::move(callback), cells_of(input));
  Options options = options_of(count, share, center, scale, whiten, ddof, solver, threads);
  options.weights = weights_of(weights);
  options.progress = work.progress();
  options.feature_names = std::move(names);
  return work.run([&] { return fit(input, options); });
}

py::array covariance_of(const py::handle& matrix, bool center, bool scale, double ddof,
                        const py::handle& weights, int threads, Names names) {
  const Input input = input_of(matrix);
  LongWork work(py::none(), cells_of(input));
  const Options options{{},
                        center,
                        scale,
                        false,
                        ddof,
                        weights_of(weights),
                        Solver::automatic,
                        threads,
                        work.progress(),
                        std::move(names)};
  check_covariance_size(input.cols());
  py::array result(py::dtype::of<double>(), {input.cols(), input.cols()});
  const Output output = output_of(result);
  work.run([&] { covariance(input, output, options); });
  return result;
}

Model fit_matrix(const py::handle& matrix, std::optional<Index> count, std::optional<double> share,
                 bool whiten, std::vector<double> mean, std::vector<double> scale,
                 std::optional<Index> n_samples, double ddof, Names names) {
  const Input input = input_of(matrix);
  const CovarianceOptions options{
      {count, share}, whiten, std::move(mean), std::move(scale), n_samples,
      ddof,           0,      std::move(names)};
  return without_gil([&] { return fit_covariance(input, options); });
}

}  // namespace

void bind_fit(py::module_& module) {
  module.def("check_options", check);
  module.def("fit", fit_rows);
  module.def("covariance", covariance_of);
  module.def("fit_covariance", fit_matrix);
}

}  // namespace eigenpca::python
