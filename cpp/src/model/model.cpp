#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

#include "base/request.hpp"
#include "base/text.hpp"
#include "model/state.hpp"

namespace eigenpca {
namespace {

// Products of two numbers within this of 1 lose nothing that matters to float32's range.
constexpr double kFloatReach = 1e30;

bool within_float_reach(const Vector& values) {
  const auto size = values.array().abs();
  return (size == 0 || (size < kFloatReach && size > 1 / kFloatReach)).all();
}

// That the variances add up to no more than the total is the solvers' check's to ask: some files of
// format version 1 hold models that break it, and must still open.
void check_invariants(const ModelData& data) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw std::invalid_argument(std::string("the model is damaged: ") + what);
  };
  const Index k = data.components.rows();
  const Index d = data.components.cols();
  require(0 < k && k <= d && data.variance.size() == k &&
              static_cast<Index>(data.null.size()) == k && data.mean.size() == d &&
              data.scale.size() == d && data.feature_variance.size() == d,
          "its sizes disagree");
  require((data.variance.array() >= 0 && data.variance.array() <= data.total_variance).all(),
          "a component's variance is negative, or exceeds the total");
  require(std::is_sorted(data.variance.begin(), data.variance.end(), std::greater<>()),
          "its variances do not fall");
  require((data.scale.array() > 0).all() && data.origin.divisor() > 0, "a divisor is not positive");
}

}  // namespace

FloatCopy::FloatCopy(const ModelData& model)
    : components(Plain<float>::of(model.components)),
      high(Plain<float>::of(model.mean.transpose())),
      low((model.mean - high.map().transpose().cast<double>()).cast<float>()),
      factor(model.scale.cwiseInverse().cast<float>()),
      low_scores(model.components.lazyProduct(model.mean - high.map().transpose().cast<double>())) {
}

ModelState::ModelState(ModelData data) : ModelData(std::move(data)) {
  check_invariants(*this);
  singular_values = variance.cwiseSqrt() * std::sqrt(origin.divisor());
  ratio = variance / (total_variance > 0 ? total_variance : 1);
  centring = {{mean, Vector::Zero(cols()), Vector::Zero(cols())}, scale.cwiseInverse(), {}};
  for (Index j = 0; j < cols(); ++j) {
    const double shift = mean[j] / scale[j];
    if (shift * shift > kFarShift * feature_variance[j]) centring.far_columns.push_back(j);
  }
  Vector deviations = variance.cwiseSqrt();
  for (Index i = 0; i < n_components(); ++i) deviations[i] *= null[i] ? 0 : 1;
  whitening = (deviations.array() > 0).select(deviations.cwiseInverse(), 0);
  to_scores = from_scores = Vector::Ones(n_components());
  if (origin.whiten) {
    to_scores = whitening;
    from_scores = std::move(deviations);
  }
  feature_weights =
      origin.feature_weights.size() > 0 ? origin.feature_weights : Vector::Ones(cols());
  for (Index j = 0; j < cols(); ++j) {
    if (feature_weights[j] == 0) left_out.push_back(j);
  }
  places = places_blanking(left_out, cols());
  is_scaled = (scale.array() != 1).any();
  fits_float = within_float_reach(scale) && within_float_reach(from_scores) &&
               mean.cwiseAbs().maxCoeff() < kFloatReach;
  if (fits_float && is_small()) float_copy();
}

const FloatCopy& ModelState::float_copy() const {
  std::call_once(copied_once_, [&] { float_copy_.emplace(*this); });
  return float_copy_.value();
}

Model::Model(std::shared_ptr<const ModelState> state) : state_(std::move(state)) {}

Index Model::n_components() const { return state_->n_components(); }
Index Model::n_features() const { return state_->cols(); }
std::optional<Index> Model::n_samples() const { return state_->origin.n_samples; }
std::optional<double> Model::total_weight() const { return state_->origin.total_weight; }
double Model::ddof() const { return state_->origin.ddof; }
bool Model::center() const { return state_->origin.center; }
bool Model::whiten() const { return state_->origin.whiten; }
double Model::total_variance() const { return state_->total_variance; }
const Report& Model::report() const { return state_->report; }
bool Model::is_null(Index component) const { return state_->null.at(component); }

const std::vector<std::string>& Model::feature_names() const {
  return state_->origin.feature_names;
}

std::optional<std::array<double, 3>> Model::discarded_power_sums() const {
  return state_->discarded ? std::optional(state_->discarded->sums()) : std::nullopt;
}

void Model::require_centred() const {
  if (center()) return;
  throw std::invalid_argument(
      "correlations are taken about the columns' means, which a model fitted with center=False "
      "does not hold; correlate project(X) with X itself");
}

const double* Model::array(Array which) const {
  switch (which) {  // clang-format off
    case Array::components: return state_->components.data();
    case Array::singular_values: return state_->singular_values.data();
    case Array::variance: return state_->variance.data();
    case Array::ratio: return state_->ratio.data();
    case Array::mean: return state_->mean.data();
    case Array::scale: return state_->scale.data();
    case Array::feature_weights: return state_->feature_weights.data();
    case Array::feature_variance: return state_->feature_variance.data();
  }  // clang-format on
  return nullptr;
}

Model Model::truncate(const Selection& selection) const {
  const ModelState& all = *state_;
  Request request =
      request_for(selection, all.n_components(), "this model has", all.origin.epsilon);
  // Only a model that has every component is sure to reach any share.
  const bool is_complete = all.discarded && all.discarded->sums()[0] == 0;
  if (!is_complete) request.limit = all.n_components() + 1;
  const Index count = request.count_among(all.variance, all.total_variance);
  if (count == 0) {
    throw std::invalid_argument("variance=" + shown(request.share) + " is more than the " +
                                shown(all.ratio.sum()) +
                                " that this model retains; fit again with more components");
  }
  ModelData data{all.origin,
                 all.report,
                 all.components.topRows(count),
                 all.variance.head(count),
                 {all.null.begin(), all.null.begin() + count},
                 all.mean,
                 all.scale,
                 all.feature_variance,
                 all.total_variance,
                 all.discarded};
  if (data.discarded) {
    data.discarded->listed =
        joined(all.ratio.tail(all.n_components() - count), all.discarded->listed);
  }
  return Model(std::make_shared<const ModelState>(std::move(data)));
}

}  // namespace eigenpca
