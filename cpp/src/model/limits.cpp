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
  Sample(const Origin& origin, double n)
      : n(n),
        freedom(n - (origin.center ? 1 : 0)),
        divisor(origin.divisor() / origin.total_weight.value() * n) {}

  double n;
  double freedom;  // the dimensions that the rows have once they are centred
  double divisor;  // sums of squares over this are the model's variances
};

// The expected squares that rounding adds to a row: that of the mean to float64, and that of the
// cells to their type.
struct Rounding {
  explicit Rounding(const ModelState& model) {
    for (Index j = 0; j < model.cols(); ++j) {
      if (model.feature_variance[j] == 0) continue;
      const double mean = std::abs(model.mean[j]);
      of_mean += std::pow((mean - std::nextafter(mean, 0.0)) / model.scale[j], 2);
      of_cells += std::pow(model.origin.epsilon * mean / model.scale[j], 2);
    }
    of_cells += (std::pow(model.origin.epsilon, 2) + kUnresolvedShare) * model.total_variance;
  }

  bool explains(double mean_q) const { return mean_q <= 4 * of_mean + of_cells; }

  double of_mean = 0;
  double of_cells = 0;
};

// If the rows lie in the components' span but for rounding, Q follows no distribution. Its limit is
// then what the contract's tolerance, and the rounding of the mean, can make of it; else this is 0.
double rounding_limit(const ModelState& model, double mean_q) {
  const Rounding rounding(model);
  if (!rounding.explains(mean_q)) return 0;
  return std::pow(rtol_for(model.origin.epsilon), 2) * model.total_variance + 64 * rounding.of_mean;
}

double jackson_mudholkar(double alpha, const PowerSums& sums) {
  const auto [first, second, third] = sums;
  const double spread = second / first / first;
  const double power = std::max(1 - 2.0 / 3 * (first / second) * (third / second), kLeastPower);
  const double base =
      1 + power * (normal_quantile(alpha) * std::sqrt(2 * spread) + spread * (power - 1));
  return first * std::pow(std::max(base, 0.0), 1 / power);
}

Index varying_columns(const ModelState& model) {
  return (model.feature_variance.array() > 0).count();
}

// The dimensions that the rows could span if they were all different.
Index row_dimensions(const Origin& origin) { return *origin.n_samples - (origin.center ? 1 : 0); }

Index rank_of(const ModelState& model) {
  return std::count(model.null.begin(), model.null.end(), false);
}

// Whether the model leaves nothing out only because it has a component for each distinct row, of
// which there are fewer than columns. Repeats cannot be told from a true low rank, but they are the
// likelier while at least half the rows would be distinct.
bool spans_its_rows(const ModelState& model) {
  const Index rank = rank_of(model);
  const Index rows = row_dimensions(model.origin);
  const bool has_all = rank < model.n_components() || rank >= rows ||
                       Rounding(model).explains(model.total_variance * model.discarded->sums()[0]);
  return has_all && rank > 0 && 2 * rank >= rows &&
         varying_columns(model) > std::max(rows, model.n_components());
}

QSpectrum spectrum_of(const ModelState& model, const Sample& sample) {
  const Discarded& discarded = *model.discarded;
  const Vector all = joined(model.ratio, discarded.listed);
  const Index rank =
      std::max<Index>(std::min(row_dimensions(model.origin), varying_columns(model)), 1);
  // A covariance of few rows has values past their rank, which are its rounding unless n_samples
  // understates the rows.
  Index positive = (all.array() > 0).count();
  if (positive > rank) {
    const double last_kept = all[std::min(model.n_components(), rank) - 1];
    if (all.tail(all.size() - rank).sum() <= kNegligibleTail * last_kept) positive = rank;
  }
  const Index kept = std::min(positive, model.n_components());
  return {all.head(kept),
          {all.segment(kept, positive - kept), discarded.unlisted},
          static_cast<double>(std::max<Index>(rank - positive, 1)),
          sample.freedom};
}

// Whether its scale is more than the feature weights make it.
bool is_standardised(const ModelState& model) {
  const auto weights = model.feature_weights.array();
  return (weights > 0 && model.scale.array() != 1 / weights.sqrt()).any();
}

double new_row_quantile(const ModelState& model, double alpha) {
  const Origin& origin = model.origin;
  const bool spans = spans_its_rows(model);
  const Index rank = rank_of(model);
  const Sample sample(origin, spans ? rank + (origin.center ? 1.0 : 0.0) : *origin.effective_rows);
  const std::scoped_lock lock(model.held_out_mutex);
  if (!model.held_out) {
    // Without one of the rows, a model that spans them has a component fewer.
    model.held_out = held_out_cumulants(spans ? QSpectrum{model.ratio.head(rank - 1),
                                                          {model.ratio.segment(rank - 1, 1)},
                                                          0,
                                                          sample.freedom}
                                              : spectrum_of(model, sample));
  }
  // A new cell over a deviation with f degrees of freedom has f / (f - 2) times a fitted one's
  // variance.
  const double f = sample.freedom;
  const double of_scaling = is_standardised(model) ? f / std::max(f - 2, std::min(f, 1.0)) : 1;
  return of_scaling * (sample.divisor / f) * (sample.n / f) *
         pearson_quantile(alpha, *model.held_out);
}

// As a share of the total variance.
double q_quantile(const ModelState& model, double alpha, LimitForm form) {
  const PowerSums sums = model.discarded->sums();
  if (form == LimitForm::pls_toolbox) return sums[2] > 0 ? jackson_mudholkar(alpha, sums) : 0;
  // Without a number of rows, the spectrum is taken for the true one.
  if (!model.origin.effective_rows)
    return pearson_quantile(alpha, {sums[0], 2 * sums[1], 8 * sums[2]});
  const Sample sample(model.origin, *model.origin.effective_rows);
  if (!(sample.freedom > 0)) throw std::invalid_argument("one row is too few for a Q limit");
  if (form == LimitForm::new_rows) return new_row_quantile(model, alpha);
  return sample.divisor / sample.n *
         pearson_quantile(alpha, fitted_cumulants(spectrum_of(model, sample)));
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
  const auto k = static_cast<double>(rank_of(model));
  if (k == 0) return 0;
  const Sample sample(model.origin, *model.origin.effective_rows);
  const double spare = sample.freedom - k + (form == LimitForm::training ? 0 : 1);
  if (spare < 1 - 1e-9) {
    throw std::invalid_argument(shown(sample.n, 6) + " rows are too few for a T2 limit with " +
                                shown(k) + " components");
  }
  const double ratio = chi_squared_ratio_quantile(alpha, k, spare);
  if (form == LimitForm::training)
    return sample.divisor * (sample.freedom / sample.n) * ratio / (1 + ratio);
  const bool mean_is_estimated = form == LimitForm::new_rows && model.origin.center;
  return sample.divisor * ratio * (mean_is_estimated ? 1 + 1 / sample.n : 1);
}

double Model::q_limit(double alpha, LimitForm form) const {
  check_alpha(alpha);
  const ModelState& model = *state_;
  if (!model.discarded) {
    const bool from_rows = model.report.passes > 0;
    throw std::invalid_argument(
        std::string(
            "the Q limit needs the variances of the components that were not kept, and this fit "
            "did not find them; give q_limit normal rows that were not fitted as X, ") +
        (from_rows ? "or fit with solver=\"svd\", " : "") +
        "or fit all components and call truncate(k)");
  }
  const double total = model.total_variance;
  const double limit = total * q_quantile(model, alpha, form);
  return std::max(limit, rounding_limit(model, limit > 0 ? total * model.discarded->sums()[0] : 0));
}

double Model::q_limit(double alpha, const Input& X) const {
  check_alpha(alpha);
  const Vector q = q_residual(X);
  return q_limit_from(alpha, {q.begin(), q.end()});
}

// A further row exceeds the i-th largest of m with probability i / (m + 1), whatever their
// distribution. Beyond the largest, the tail goes on as Pearson's curve for their three moments
// does.
double Model::q_limit_from(double alpha, std::vector<double> q_values) const {
  check_alpha(alpha);
  const auto count = static_cast<Index>(q_values.size());
  Eigen::Map<Vector> q(q_values.data(), count);
  if (!q.allFinite()) throw std::invalid_argument("each Q must be finite");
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
