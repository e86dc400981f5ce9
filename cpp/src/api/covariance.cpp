// The covariance matrix as a result, and as the starting point of a fit.
#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <vector>

#include "api/build_model.hpp"
#include "base/text.hpp"
#include "eigenpca/fit.hpp"
#include "input/checks.hpp"
#include "linalg/triangle.hpp"
#include "model/checks.hpp"
#include "model/output.hpp"
#include "passes/scatter.hpp"
#include "passes/whole_numbers.hpp"
#include "platform/lapack_gate.hpp"
#include "platform/memory.hpp"
#include "solvers/cost_model.hpp"
#include "solvers/covariance_ladder.hpp"

namespace eigenpca {
namespace {

using std::to_string;

// A matrix may be this far from symmetric or semi-definite, relative to its size: it may have been
// computed in float32, or printed and read back.
constexpr double kSloppiness = 1e-5;

// Entries within this many binary places of 1 need no scaling.
constexpr int kSafeExponent = 32;
// C is compared with its transpose in squares of this side.
constexpr Index kSquare = 200;

struct SymmetricPart {
  Matrix lower;
  double peak;  // the largest entry's size
};

double cell_of(const Rows& C, Index row, Index col) {
  double cell = 0;
  C.read_row(row, {col, 1}, &cell);
  return cell;
}

// Throws unless C is finite, and symmetric to within the tolerance.
SymmetricPart symmetric_part(const Rows& C, double tolerance, Team& team) {
  const Index size = C.cols();
  Vector roots(size);
  for (Index i = 0; i < size; ++i) roots[i] = std::sqrt(std::abs(cell_of(C, i, i)));
  if (!roots.allFinite()) C.refuse_non_finite();
  const double floor = kSloppiness * kSloppiness * roots.maxCoeff() * roots.maxCoeff();
  Matrix lower = uninitialised(size, size);
  const Index bands = ceil_div(size, kSquare);
  Vector peaks = Vector::Zero(bands);
  std::vector<std::optional<std::pair<Index, Index>>> faults(bands);
  team.for_each(bands, team.parts(50.0 * size * size), [&](Index task, int) {
    const Index band = bands - 1 - task;
    const Span rows = piece(band, kSquare, size);
    for (Index i = rows.first; i < rows.end(); ++i) C.read_row(i, {0, i + 1}, &lower(i, 0));
    Matrix above(std::min(kSquare, size), rows.count);
    for (Index first = 0; first <= rows.first; first += kSquare) {
      for (Index j = first; j < std::min(first + kSquare, size); ++j)
        C.read_row(j, rows, &above(j - first, 0));
      for (Index i = rows.first; i < rows.end(); ++i) {
        double peak = peaks[band];
        for (Index j = first; j < std::min(first + kSquare, i + 1); ++j) {
          const double difference = above(j - first, i - rows.first) - lower(i, j);
          if (!(std::abs(difference) <= tolerance * roots[i] * roots[j] + floor)) {
            faults[band] = {i, j};
            return;
          }
          peak = std::max(peak, std::abs(lower(i, j) += difference / 2));
        }
        peaks[band] = peak;
      }
    }
  });
  for (const auto& fault : faults) {
    if (!fault) continue;
    C.refuse_non_finite();
    const auto entry = [&](Index i, Index j) {
      return "C[" + to_string(i) + ", " + to_string(j) + "] is " + shown(cell_of(C, i, j));
    };
    throw std::invalid_argument("C is not symmetric: " + entry(fault->first, fault->second) +
                                " but " + entry(fault->second, fault->first));
  }
  return {std::move(lower), peaks.maxCoeff()};
}

Vector checked_vector(const std::vector<double>& values, Index size, double absent,
                      const std::string& name) {
  if (values.empty()) return Vector::Constant(size, absent);
  if (static_cast<Index>(values.size()) != size) {
    throw std::invalid_argument(name + " has " + to_string(values.size()) + " entries, but C has " +
                                to_string(size) + " columns");
  }
  const Eigen::Map<const Vector> vector(values.data(), size);
  if (!vector.allFinite()) throw std::invalid_argument(name + " holds NaN or infinity");
  return vector;
}

Origin checked_origin(const CovarianceOptions& options, double epsilon) {
  Origin origin{options.n_samples,    {}, {}, options.ddof, true, options.whiten, epsilon,
                options.feature_names};
  check_ddof(options.ddof);
  if (options.n_samples) {
    const Index n = *options.n_samples;
    if (n < 1 || n - options.ddof < 1) {
      throw std::invalid_argument("n_samples=" + to_string(n) +
                                  " is too few for ddof=" + shown(options.ddof));
    }
    origin.total_weight = origin.effective_rows = static_cast<double>(n);
  }
  return origin;
}

}  // namespace

void covariance(const Input& X, const Output& C, const Options& options) {
  Team team(thread_count(options.threads), &options.progress);
  const Rows rows(X, options.weights, team, {"X", &options.feature_names});
  const double divisor =
      checked_divisor(rows.n_rows(), rows.total_weight(), rows.is_weighted(), options.ddof);
  const Index size = rows.cols();
  check_has_columns(size);
  check_names(options.feature_names, size);
  check_covariance_size(size);
  check_output(C.view(), size, size, X);
  if (const std::vector<Index> empty = rows.empty_columns(); !empty.empty()) {
    const std::vector<std::string>& names = options.feature_names;
    throw std::invalid_argument("column " + to_string(empty[0]) +
                                (names.empty() ? "" : " (\"" + names[empty[0]] + "\")") +
                                " is NaN throughout, so it has no covariance; drop such columns, "
                                "or call fit, which leaves them out");
  }

  // Always at full precision: the caller may decompose it in any way.
  const Precision& precision = has_integer_products(rows, options.center) ? kInteger : kFloat64;
  Scatter scatter = Scatter::about_mean(rows, options.center, precision, team);
  const Scaling scaling =
      scaling_for(scatter.moments, {options.center, options.scale, divisor, rows.epsilons(), {}});
  const Vector further = (scatter.factors.array() * scaling.divisors.array()).inverse();
  scatter.rescale(further / std::sqrt(divisor), team);
  const double largest = scatter.lower.diagonal().maxCoeff();
  if (scaling.trace() > 0 && !std::isnormal(largest)) refuse_range();

  constexpr Index band = 64;
  const OutputView& out = C.view();
  for (Index index = 0; index < ceil_div(size, band); ++index) {
    const auto [first, count] = piece(index, band, size);
    const auto left = scatter.lower.block(first, 0, count, first);
    const Matrix square =
        scatter.lower.block(first, first, count, count).selfadjointView<Eigen::Lower>();
    if (!store(left, out, first, 0) || !store(square, out, first, first) ||
        !store(left.transpose(), out, 0, first)) {
      refuse_range();
    }
  }
  team.finish();
}

void check_covariance_size(Index cols) {
  if (const double bytes = 16.0 * cols * cols; !fits_in_memory(bytes)) {
    refuse_size(bytes, "the covariance of " + to_string(cols) + " columns",
                "fit(X, n_components) does without it");
  }
}

Model fit_covariance(const Input& C, const CovarianceOptions& options) {
  const Index size = C.cols();
  if (C.rows() != size || size == 0) {
    throw std::invalid_argument("C must be square and not empty, but it is " + to_string(C.rows()) +
                                " x " + to_string(size));
  }
  check_names(options.feature_names, size);
  Team team(thread_count(options.threads));
  const double epsilon = epsilon_of(C.type());
  Origin origin = checked_origin(options, epsilon);
  const Features features(options.feature_weights, size);
  const Vector mean = features.of_kept(checked_vector(options.mean, size, 0, "mean"));
  const Request request = request_for(options, mean.size(), "C has", epsilon);
  Scaling scaling{
      {}, 1, features.of_kept(checked_vector(options.scale, size, 1, "scale")), {}, RandomStream()};
  if (!(scaling.divisors.array() >= std::numeric_limits<double>::min()).all()) {
    throw std::invalid_argument("scale must be positive; give 1 for a constant column");
  }
  if (const double bytes = cost::direct_bytes(size) * 2 / 3; !fits_in_memory(bytes)) {
    refuse_size(bytes, "decomposing C", "fit(X, n_components) on the rows does without it");
  }
  const Rows rows(C, {}, team,
                  {"C", &options.feature_names,
                   "drop its row and column, or make C without the gaps in the rows"});

  const double tolerance = std::max(kSloppiness, 4 * epsilon);
  auto [lower, peak] = symmetric_part(rows, tolerance, team);
  if (features.weights.size() > 0) {
    if (!features.kept.empty()) lower = Matrix(lower(features.kept, features.kept));
    const Vector roots = features.of_kept(features.weights).cwiseSqrt();
    scale_symmetric(lower, roots, team);
    scaling.divisors.array() /= roots.array();
    peak = 0;
    for (Index i = 0; i < lower.rows(); ++i)
      peak = std::max(peak, lower.row(i).head(i + 1).cwiseAbs().maxCoeff());
  }
  if (peak > 0 && !std::isnormal(peak)) refuse_range();
  const int half_exponent =
      peak > 0 && std::abs(std::ilogb(peak)) > kSafeExponent ? std::ilogb(peak) / 2 : 0;
  if (half_exponent != 0)
    scale_symmetric(lower, Vector::Constant(lower.rows(), std::ldexp(1.0, -half_exponent)), team);
  scaling.unit = std::ldexp(std::sqrt(origin.divisor()), half_exponent);
  scaling.squares = lower.diagonal().cwiseMax(0);
  for (const double square : scaling.squares) scaling.random.stir(square);

  CovarianceLadder ladder(std::move(lower), std::make_shared<const Scaling>(scaling), request,
                          tolerance, team);
  try {
    Solution solution = climb(ladder);
    // Rounding C's cells, and decomposing it, move each eigenvalue by about this much.
    const Pairs& pairs = solution.spectrum.pairs;
    const Vector noise =
        (pairs.vectors.cwiseAbs() * scaling.squares.cwiseSqrt()).array().square() * epsilon +
        16 * kRoundoff<double> * pairs.values[0];
    return build_model(std::move(solution), std::move(origin), features, mean,
                       features.of_kept(rows.epsilons()), noise);
  } catch (const Indefinite& indefinite) {
    throw std::invalid_argument(
        "C is not positive semi-definite: it has the eigenvalue " +
        shown(std::ldexp(indefinite.least, 2 * half_exponent)) +
        ", and variances cannot be negative" +
        (indefinite.n_usable > 0 ? "; keep at most n_components=" + to_string(indefinite.n_usable)
                                 : ""));
  }
}

}  // namespace eigenpca
