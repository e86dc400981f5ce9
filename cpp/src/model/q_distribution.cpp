#include "model/q_distribution.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace eigenpca {
namespace {

constexpr Index kDraws = 2000;
// Values are simulated as equal while their distances from the border between kept and discarded,
// and their own sizes, are within this ratio. A few dozen groups then stand for any spectrum.
constexpr double kGroupRatio = 1.25;
// Sizes and distances under this fraction of the first discarded value are not told apart.
constexpr double kGroupResolution = 1e-3;
constexpr int kUnlistedBins = 24;
// A fraction of one value can draw exactly 0, and would then be no pole with a root below it.
constexpr double kLeastDraw = 1e-30;
constexpr double kRootTolerance = 1e-6;
constexpr int kMostRootSteps = 60;

// Equal values act as one whose z^2 is their sum. The others stay where they are, with no part of
// z.
struct Group {
  double value;
  double count;
};

// Values that are known only by their count and power sums, and are at most `ceiling`, are spread
// as a beta distribution with that mean and variance, which a spectrum of noise resembles.
void add_unlisted(std::vector<Group>& groups, const PowerSums& sums, double count, double ceiling) {
  if (!(sums[0] > 0 && sums[2] > 0)) return;
  count = std::max(count, sums[0] * sums[0] / sums[1]);
  ceiling = std::min(ceiling, std::cbrt(sums[2]));
  const double mean = sums[0] / count / ceiling;
  const double variance = sums[1] / count / (ceiling * ceiling) - mean * mean;
  const double concentration = mean * (1 - mean) / variance - 1;
  if (!(variance > kGroupResolution * mean * mean && concentration > 0)) {
    groups.push_back({mean * ceiling, count});
    return;
  }
  const double a = mean * concentration;
  const double b = concentration - a;
  // The bins narrow towards both ends.
  const auto edge = [](int bin) {
    return (1 + std::cos(std::acos(-1.0) * bin / kUnlistedBins)) / 2;
  };
  for (int bin = 0; bin < kUnlistedBins; ++bin) {
    const double mass = beta_cdf(edge(bin), a, b) - beta_cdf(edge(bin + 1), a, b);
    const double sum = mean * (beta_cdf(edge(bin), a + 1, b) - beta_cdf(edge(bin + 1), a + 1, b));
    if (mass * count > kGroupResolution && sum > 0)
      groups.push_back({sum / mass * ceiling, mass * count});
  }
}

void add_listed(std::vector<Group>& groups, const Vector& values, double border,
                double resolution) {
  const auto alike = [&](double a, double b) {
    return std::max(a, b) <= kGroupRatio * std::max(std::min(a, b), resolution);
  };
  for (Index first = 0, end = 0; first < values.size() && values[first] > 0; first = end) {
    const double top = values[first];
    while (end < values.size() && values[end] > 0 && alike(top, values[end]) &&
           alike(std::abs(top - border), std::abs(values[end] - border))) {
      ++end;
    }
    groups.push_back({values.segment(first, end - first).mean(), static_cast<double>(end - first)});
  }
}

double positive_count(const QSpectrum& spectrum) {
  const Discarded& discarded = spectrum.discarded;
  const double unlisted = discarded.unlisted[0] > 0 ? spectrum.unlisted_count : 0;
  return static_cast<double>(spectrum.kept.size() + (discarded.listed.array() > 0).count()) +
         unlisted;
}

// The dimension of u. Uneven weights can leave more values than freedom; u is then made longer.
double dimension_of(const QSpectrum& spectrum) {
  return std::max(spectrum.freedom, positive_count(spectrum));
}

// The secular equation for strictly falling poles p:  sum w / (p - mu) = 1.
class Secular {
 public:
  Secular(const Eigen::ArrayXd& poles, const Eigen::ArrayXd& weights)
      : poles_(poles), weights_(weights), inverse_(poles.size()) {}

  // z's squared length along the eigenvector whose root lies just below pole i. The root is held as
  // its distance t from the nearer pole o, which can be far less than the rounding of either:
  //   t (others(t) - 1) = w_o,    others(t) = sum over j != o of w_j / (p_j - p_o - t).
  double length_below(Index i) {
    const bool is_last = i + 1 == poles_.size();
    const double half = is_last ? weights_.sum() : (poles_[i] - poles_[i + 1]) / 2;
    const bool from_below = !is_last && others(i, -half).sum + weights_[i] / half > 1;
    const Index origin = from_below ? i + 1 : i;
    double near = 0;  // brackets, on either side of which the equation's two sides swap
    double far = from_below ? half : -half;
    double t = 0;
    for (int step = 0;; ++step) {
      const auto [sum, slope] = others(origin, t);
      const double miss = t * (sum - 1) - weights_[origin];
      (miss < 0 ? near : far) = t;
      const double newton = t - miss / (sum - 1 + t * slope);
      if (std::abs(newton - t) <= kRootTolerance * std::abs(t) || step == kMostRootSteps) {
        return t == 0 ? 0 : 1 / (weights_[origin] / t / t + slope);
      }
      t = (newton - near) * (newton - far) < 0 ? newton : (near + far) / 2;
    }
  }

 private:
  struct Others {
    double sum, slope;
  };

  Others others(Index origin, double t) {
    inverse_ = ((poles_ - poles_[origin]) - t).inverse();
    inverse_[origin] = 0;
    return {(weights_ * inverse_).sum(), (weights_ * inverse_.square()).sum()};
  }

  const Eigen::ArrayXd& poles_;
  const Eigen::ArrayXd& weights_;
  Eigen::ArrayXd inverse_;
};

}  // namespace

PowerSums power_sums(const Vector& values) {
  return {values.sum(), values.squaredNorm(), values.array().cube().sum()};
}

PowerSums Discarded::sums() const {
  const PowerSums own = power_sums(listed);
  return {own[0] + unlisted[0], own[1] + unlisted[1], own[2] + unlisted[2]};
}

// The squares of a unit vector in m dimensions have a Dirichlet distribution. With b the discarded
// values less their mean over all m dimensions, sum b m u^2 has the variance 2 m / (m + 2) sum b^2.
Cumulants fitted_cumulants(const QSpectrum& spectrum) {
  const auto [first, second, third] = spectrum.discarded.sums();
  const double m = dimension_of(spectrum);
  const double mean = first / m;
  return {first, 2 / (1 + 2 / m) * std::max(second - first * mean, 0.0),
          8 / ((1 + 2 / m) * (1 + 4 / m)) * (third - 3 * mean * second + 2 * mean * mean * first)};
}

Cumulants held_out_cumulants(const QSpectrum& spectrum) {
  const Cumulants exact = fitted_cumulants(spectrum);
  if (spectrum.kept.size() == 0 || exact.mean == 0) return exact;
  const Vector& listed = spectrum.discarded.listed;
  const double last_kept = spectrum.kept[spectrum.kept.size() - 1];
  const double first_discarded = listed.size() > 0 ? listed[0] : last_kept;
  const double border = (last_kept + first_discarded) / 2;
  std::vector<Group> groups;
  add_listed(groups, spectrum.kept, border, kGroupResolution * first_discarded);
  const auto kept = static_cast<Index>(groups.size());
  add_listed(groups, listed, border, kGroupResolution * first_discarded);
  add_unlisted(groups, spectrum.discarded.unlisted, spectrum.unlisted_count,
               listed.size() > 0 ? listed[listed.size() - 1] : last_kept);

  const auto size = static_cast<Index>(groups.size());
  const double dimension = dimension_of(spectrum);
  double unused = dimension;
  Eigen::ArrayXd poles(size);
  for (Index g = 0; g < size; ++g) {
    // Ties are parted by far less than one row moves a value.
    const double parting = 1 - std::max(kGroupResolution / dimension, 1e-12);
    poles[g] = g > 0 ? std::min(groups[g].value, parting * poles[g - 1]) : groups[g].value;
    unused -= groups[g].count;
  }

  RandomStream random;
  Eigen::ArrayXd weights(size);
  Eigen::ArrayXd fitted(kDraws);
  Eigen::ArrayXd held_out = Eigen::ArrayXd::Zero(kDraws);
  Secular secular(poles, weights);
  for (Index draw = 0; draw < kDraws; ++draw) {
    for (Index g = 0; g < size; ++g) {
      weights[g] = std::max(draw_chi_squared(groups[g].count, random), kLeastDraw);
    }
    const double squared_length = weights.sum() + draw_chi_squared(unused, random);
    weights *= poles * (dimension / squared_length / spectrum.freedom);
    fitted[draw] = spectrum.freedom * weights.tail(size - kept).sum();
    for (Index g = kept; g < size; ++g)
      held_out[draw] += spectrum.freedom * secular.length_below(g);
  }

  // The fitted Q of the same draws is a control variate: what its sample cumulants miss of the
  // exact ones, by chance or by the grouping, is made up in proportion.
  const Eigen::ArrayXd x = fitted - fitted.mean();
  const Eigen::ArrayXd y = held_out - held_out.mean();
  const double x_variance = x.square().mean();
  const bool varies = x_variance > kRootTolerance * kRootTolerance * exact.mean * exact.mean;
  const double slope =
      varies ? std::clamp((x * y).mean() / x_variance, 0.0, held_out.mean() / fitted.mean()) : 0;
  return {held_out.mean() + slope * (exact.mean - fitted.mean()),
          y.square().mean() + slope * slope * (exact.variance - x_variance),
          y.cube().mean() + slope * slope * slope * (exact.third - x.cube().mean())};
}

}  // namespace eigenpca
