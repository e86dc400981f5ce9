// Minka's choice of the number of components ("Automatic choice of dimensionality for PCA", 2000).
//
// Laplace's approximation to the evidence for probabilistic PCA with k components of n rows, where
// l_1 >= ... >= l_d are the variances, v is the mean of those left out and m = dk - k(k + 1)/2:
//
//   p(U) (l_1 ... l_k)^(-n/2) v^(-n(d - k)/2) (2 pi)^((m + k)/2) |A|^(-1/2) n^(-k/2)
//
// p(U) is one over the area of the set of k orthonormal vectors. |A| has a factor for each of the m
// pairs i <= k, j > i: n (l_i - l_j)(1/h_j - 1/h_i), where h_j is l_j if that is kept, and else v.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <unsupported/Eigen/SpecialFunctions>

#include "eigenpca/analysis.hpp"
#include "model/state.hpp"

namespace eigenpca {
namespace {

// A rank of this fraction of the rows is taken to be limited by them, and not by a lack of noise.
constexpr double kNearlyAllRows = 0.9;
constexpr double kPi = 3.14159265358979323846;

// Equal values count as a rounding error apart.
double log_gaps(double larger, const Eigen::Ref<const Eigen::ArrayXd>& smaller) {
  return (larger - smaller).max(2 * kRoundoff<double> * larger).log().sum();
}

Index most_likely(const Eigen::ArrayXd& variances, double n) {
  const Index d = variances.size();
  const Eigen::ArrayXd inverses = variances.inverse();
  Index best = 1;
  double best_evidence = -HUGE_VAL;
  double prior = 0, kept = 0, pairs = 0;  // the sums that each further component only adds to
  for (Index k = 1; k < d; ++k) {
    const double last = variances[k - 1];
    const auto left_out = static_cast<double>(d - k);
    const double half_free = (left_out + 1) / 2;
    prior += Eigen::numext::lgamma(half_free) - half_free * std::log(kPi) - std::log(2.0);
    kept += std::log(last);
    pairs += log_gaps(last, variances.tail(d - k)) + log_gaps(1 / last, inverses.head(k - 1));
    const double noise = variances.tail(d - k).mean();
    const double m = k * (d - (k + 1) / 2.0);
    const double curvature =
        pairs + left_out * log_gaps(1 / noise, inverses.head(k)) + m * std::log(n);
    const double likelihood = -n / 2 * (kept + left_out * std::log(noise));
    const double volume = (m + k) * std::log(2 * kPi) - curvature - k * std::log(n);
    if (const double evidence = prior + likelihood + volume / 2; evidence > best_evidence) {
      best_evidence = evidence;
      best = k;
    }
  }
  return best;
}

}  // namespace

Index most_likely_count(const Model& model, Index n_rows) {
  const ModelState& all = model.state();
  const Index cols = all.cols() - static_cast<Index>(all.left_out.size());
  if (!all.origin.effective_rows || all.n_components() < cols || n_rows < cols) {
    throw std::invalid_argument(
        "the most likely count needs a model that has every component, of a known number of rows "
        "and no more columns than that");
  }
  // Null components mean that there is no noise, and the evidence for the true rank is infinite.
  // But centring, and each repeated row, make one of a square matrix null however noisy its rows
  // are.
  const Index rank = std::count(all.null.begin(), all.null.end(), false);
  const bool is_short_of_rows = rank >= kNearlyAllRows * (n_rows - (all.origin.center ? 1 : 0));
  if (rank <= 1 || (rank < cols && !is_short_of_rows)) return std::max<Index>(rank, 1);
  return most_likely(all.ratio.head(rank), *all.origin.effective_rows);
}

}  // namespace eigenpca
