#include "api/build_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "input/checks.hpp"

namespace eigenpca {
namespace {

// Entries within this of the largest count as tied, so that rounding cannot flip the sign.
constexpr double kTied = 0.999;

// A component is null if it varies no more than the rounding of the input does along it.
std::vector<bool> null_components(const ModelData& data, const Vector& values,
                                  const Vector& epsilons, const Vector& noise) {
  const Origin& origin = data.origin;
  const double to_mean_square = origin.total_weight ? origin.divisor() / *origin.total_weight : 1;
  // A constant column has no part in a component that varies, whatever rounding left there.
  const Eigen::ArrayXd shift =
      (data.feature_variance.array() > 0)
          .select(epsilons.array() * data.mean.array() / data.scale.array(), 0);
  const Vector rounding =
      (shift.square() + epsilons.array().square() * to_mean_square * data.feature_variance.array())
          .min(std::numeric_limits<double>::max());
  const double largest_rounding = rounding.maxCoeff();
  const double floor = kContractFloor * kContractFloor * values[0];
  std::vector<bool> null(values.size());
  for (Index i = 0; i < values.size(); ++i) {
    const double variance = data.variance[i];
    null[i] = values[i] <= floor || (noise.size() > 0 && values[i] <= noise[i]) ||
              (variance <= largest_rounding &&
               variance <= data.components.row(i).cwiseAbs2().dot(rounding));
  }
  return null;
}

void restore_left_out(ModelData& data, const Features& features) {
  const Index cols = features.weights.size();
  const auto restore = [&](Vector& values, double elsewhere) {
    Vector all = Vector::Constant(cols, elsewhere);
    all(features.kept) = values;
    values.swap(all);
  };
  restore(data.mean, 0);
  restore(data.scale, 1);
  restore(data.feature_variance, 0);
  Matrix components = zeros(data.components.rows(), cols);
  for (Index i = 0; i < components.rows(); ++i)
    components.row(i)(features.kept) = data.components.row(i);
  data.components.swap(components);
}

}  // namespace

Vector fix_signs(Matrix& components) {
  Vector signs(components.rows());
  for (Index i = 0; i < signs.size(); ++i) {
    auto row = components.row(i);
    const double large = kTied * row.cwiseAbs().maxCoeff();
    const auto first =
        std::find_if(row.begin(), row.end(), [&](double x) { return std::abs(x) >= large; });
    signs[i] = *first < 0 ? -1 : 1;
    if (signs[i] < 0) row = -row.array() + 0.0;  // the sum turns -0 into 0
  }
  return signs;
}

Model build_model(Solution solution, Origin origin, const Features& features, const Vector& mean,
                  const Vector& epsilons, const Vector& noise) {
  Spectrum& spectrum = solution.spectrum;
  const Scaling& scaling = *spectrum.scaling;
  const double trace = scaling.trace();
  const double unit = scaling.unit / std::sqrt(origin.divisor());
  ModelData data;
  data.origin = std::move(origin);
  data.report = std::move(solution.report);
  // Rows' values pass the trace only by rounding, as the check has shown. Those of a given matrix
  // that is slightly indefinite truly can.
  const double total = noise.size() > 0 ? std::max(trace, spectrum.pairs.values[0]) : trace;
  data.total_variance = total * unit * unit;
  if (trace > 0 && !std::isnormal(data.total_variance)) refuse_range();
  data.components = std::move(spectrum.pairs.vectors);
  data.variance = spectrum.pairs.values.cwiseMax(0).cwiseMin(total) * unit * unit;
  data.mean = mean;
  data.scale = scaling.divisors;
  data.feature_variance = scaling.squares * unit * unit;
  fix_signs(data.components);
  data.null = null_components(data, spectrum.pairs.values, epsilons, noise);
  if (spectrum.discarded) data.discarded = Discarded{*spectrum.discarded / (total > 0 ? total : 1)};
  data.origin.feature_weights = features.weights;
  if (!features.kept.empty()) restore_left_out(data, features);
  return Model(std::make_shared<const ModelState>(std::move(data)));
}

}  // namespace eigenpca
