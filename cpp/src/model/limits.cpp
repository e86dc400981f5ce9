// Control limits: the T2 and the Q that a share alpha of normal rows exceeds.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/contract.hpp"
#include "base/text.hpp"
#include "model/state.hpp"

namespace eigenpca {
namespace {

// Jackson and Mudholkar's power turns Q into a normal variable only while it is positive. At 0 the
// transformation is the logarithm, which this stands in for.
constexpr double kLeastPower = 0.001;
// A share of the variance this small is the rounding of the fit itself.
constexpr double kUnresolvedShare = 1e-24;
// Values past the rank count as rounding if together they are under this times the last one kept.
constexpr double kNegligibleTail = 1e-3;
// Fewer held-out rows than this say nothing about Q beyond their largest.
constexpr Index kLeastRowsToExtrapolate = 20;

void check_alpha(double alpha) {
  if (!(alpha > 0 && alpha < 1)) {
    throw std::invalid_argument("alpha is the share of rows to flag, between 0 and 1, not " +
                                shown(alpha));
  }
}

// The fit as one of n unweighted rows with the same variances.
struct Sample {
  explicit Sample(const Origin& origin)
      : n(origin.effective_rows.value()),
        freedom(n - (origin.center ? 1 : 0)),
        divisor(origin.divisor() * (n / origin.total_weight.value())) {}

  double n;
  double freedom;  // the dimensions that the rows have once they are centred
  double divisor;  // sums of squares over this are the model's variances
};

// What rounding the mean to float64 can add to Q.
double rounding_of_mean(const ModelState& model) {
  double sum = 0;
  for (Index j = 0; j < model.cols(); ++j) {
    const double mean = std::abs(model.mean[j]);
    const double spacing = (mean - std::nextafter(mean, 0.0)) / model.scale[j];
    if (model.feature_variance[j] > 0) sum += spacing * spacing;
  }
  return sum;
}

// If the rows lie in the components' span but for rounding, Q follows no distribution. Its limit is
// then what the contract's tolerance, and the rounding of the mean, can make of it; else this is 0.
double rounding_limit(const ModelState& model, double mean_q) {
  const double of_mean = rounding_of_mean(model);
  if (mean_q - kUnresolvedShare * model.total_variance > 4 * of_mean) return 0;
  return std::pow(rtol_for(model.origin.epsilon), 2) * model.total_variance + 64 * of_mean;
}

double jackson_mudholkar(double alpha, const PowerSums& sums) {
  const auto [first, second, third] = sums;
  const double spread = second / first / first;
  const double power = std::max(1 - 2.0 / 3 * (first / second) * (third / second), kLeastPower);
  const double base =
      1 + power * (normal_quantile(alpha) * std::sqrt(2 * spread) + spread * (power - 1));
  return first * std::pow(std::max(base, 0.0), 1 / power);
}

QSpectrum spectrum_of(const ModelState& model, const Sample& sample, LimitForm form) {
  const Discarded& discarded = *model.discarded;
  const Vector all = joined(model.ratio, discarded.listed);
  const Index varying = (model.feature_variance.array() > 0).count();
  const Index rank = std::clamp<Index>(*model.origin.n_samples - (model.origin.center ? 1 : 0), 1,
                                       std::max<Index>(varying, 1));
  // A covariance of few rows has values past their rank, which are its rounding unless n_samples
  // understates the rows.
  Index positive = (all.array() > 0).count();
  if (positive > rank) {
    const double last_kept = all[std::min(model.n_components(), rank) - 1];
    if (all.tail(all.size() - rank).sum() <= kNegligibleTail * last_kept) positive = rank;
  }
  Index kept = std::min(positive, model.n_components());
  // Without one of the rows, a model that spans them all has a component fewer.
  const bool spans_rows = kept > sample.freedom - 1 && varying > model.n_components();
  if (form == LimitForm::new_rows && spans_rows && kept > 0) --kept;
  return {all.head(kept),
          {all.segment(kept, positive - kept), discarded.unlisted},
          static_cast<double>(std::max<Index>(rank - positive, 1)),
          sample.freedom};
}

// As a share of the total variance.
double q_quantile(const ModelState& model, double alpha, LimitForm form) {
  const PowerSums sums = model.discarded->sums();
  if (form == LimitForm::pls_toolbox) return sums[2] > 0 ? jackson_mudholkar(alpha, sums) : 0;
  // Without a number of rows, the spectrum is taken for the true one.
  if (!model.origin.effective_rows)
    return pearson_quantile(alpha, {sums[0], 2 * sums[1], 8 * sums[2]});
  const Sample sample(model.origin);
  if (!(sample.freedom > 0)) throw std::invalid_argument("one row is too few for a Q limit");
  const QSpectrum spectrum = spectrum_of(model, sample, form);
  if (form == LimitForm::training) {
    return sample.divisor / sample.n * pearson_quantile(alpha, fitted_cumulants(spectrum));
  }
  const std::scoped_lock lock(model.held_out_mutex);
  if (!model.held_out) model.held_out = held_out_cumulants(spectrum);
  return sample.divisor * sample.n / (sample.freedom * sample.freedom) *
         pearson_quantile(alpha, *model.held_out);
}

}  // namespace

// A row's T2 over the divisor is a ratio of chi-squared variables for a new row (Hotelling, 1931),
// and a beta variable for a fitted one.
double Model::t2_limit(double alpha, LimitForm form) const {
  check_alpha(alpha);
  const ModelState& model = *state_;
  if (!model.origin.effective_rows) {
    throw std::invalid_argument(
        "the limit depends on the number of rows; give fit_covariance n_samples");
  }
  const auto k = static_cast<double>(std::count(model.null.begin(), model.null.end(), false));
  if (k == 0) return 0;
  const Sample sample(model.origin);
  const double spare = sample.freedom - k + (form == LimitForm::training ? 0 : 1);
  if (spare < 1 - 1e-9) {
    throw std::invalid_argument(shown(sample.n, 6) + " rows are too few for a T2 limit with " +
                                shown(k) + " components");
  }
  const double ratio = chi_squared_ratio_quantile(alpha, k, spare);
  if (form == LimitForm::training)
    return sample.divisor * sample.freedom / sample.n * ratio / (1 + ratio);
  const bool mean_is_estimated = form == LimitForm::new_rows && model.origin.center;
  return sample.divisor * ratio * (mean_is_estimated ? 1 + 1 / sample.n : 1);
}

double Model::q_limit(double alpha, LimitForm form) const {
  check_alpha(alpha);
  const ModelState& model = *state_;
  if (!model.discarded) {
    throw std::invalid_argument(
        "the Q limit needs the variances of the components that were not kept, and this fit did "
        "not "
        "find them; give q_limit normal rows that were not fitted as X, or fit with "
        "solver=\"svd\", "
        "or fit all components and call truncate(k)");
  }
  const double total = model.total_variance;
  return std::max(total * q_quantile(model, alpha, form),
                  rounding_limit(model, total * model.discarded->sums()[0]));
}

// A further row exceeds the i-th largest of m with probability i / (m + 1), whatever their
// distribution. Beyond the largest, the tail goes on as Pearson's curve for their three moments
// does.
double Model::q_limit(double alpha, const Input& X) const {
  check_alpha(alpha);
  Vector q = q_residual(X);
  const Index count = q.size();
  const double rank = alpha * static_cast<double>(count + 1);
  if (count == 0 || (rank < 1 - 1e-9 && count < kLeastRowsToExtrapolate)) {
    const double needed =
        std::min<double>(std::ceil(1 / alpha - 1 - 1e-9), kLeastRowsToExtrapolate);
    throw std::invalid_argument("X has " + std::to_string(count) + " rows, and a limit for alpha=" +
                                shown(alpha) + " needs at least " + shown(std::max(needed, 1.0)));
  }
  std::sort(q.begin(), q.end(), std::greater<>());
  const Index above = std::clamp<Index>(static_cast<Index>(rank), 1, count) - 1;
  const Index below = std::min(above + 1, count - 1);
  double limit = q[above] + std::clamp(rank - 1 - above, 0.0, 1.0) * (q[below] - q[above]);
  if (rank < 1 && q[0] > 0) {
    const Eigen::ArrayXd deviations = q.array() / q[0] - (q / q[0]).mean();
    const Cumulants cumulants{0, deviations.square().mean(),
                              std::max(deviations.cube().mean(), 0.0)};
    limit += q[0] *
             (pearson_quantile(alpha, cumulants) - pearson_quantile(1.0 / (count + 1), cumulants));
  }
  return std::max(limit, rounding_limit(*state_, q[count / 2]));
}

}  // namespace eigenpca
