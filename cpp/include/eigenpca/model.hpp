// A fitted model. With V the k x d components, for a row x:
//   project:  z = V (x - mean) / scale,       divided by each component's deviation if whitened
//   recover:  x = mean + scale * (V' z),      undoing the whitening first
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "eigenpca/errors.hpp"
#include "eigenpca/input.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca {

// One rung of the ladder that a fit climbed.
struct Attempt {
  Solver solver = Solver::automatic;
  std::string precision;
  std::string method;   // such as "Lanczos on the rows"
  std::string outcome;  // "accepted", or why the fit went on
};

// How the answer was reached.
struct Report {
  Solver solver = Solver::automatic;  // the route that gave the answer
  std::string precision;              // of its products: "float64", "float32", "int16" or "integer"
  std::string kernels;                // "portable", "avx2", "avx512" or "neon"
  Index passes = 0;                   // over the rows, on every route tried
  double error_estimate = 0;          // as a share of what the contract allows: at most 1
  std::vector<Attempt> attempts;      // in order; empty for a file of format version 1
};

// Which rows a control limit is for.
enum class LimitForm : std::uint8_t {
  new_rows,     // those that were not fitted
  training,     // the fitted ones, which lie closer to the model
  pls_toolbox,  // that program's formulas; for Q, Jackson and Mudholkar's (1979)
};

// What can be measured of each row. With a the row centred and scaled, t = V a its scores, v the
// components' variances and r = a - V't its residual:
enum class Statistic : std::uint8_t {
  cos2,              // n x k: t^2 / |a|^2, how much of the row each component shows
  q_residual,        // n x 1: |r|^2
  hotelling_t2,      // n x 1: the sum of t^2 / v over the components that are not null
  q_contributions,   // n x d: r^2, which adds up to Q
  t2_contributions,  // n x d: (V'(t / sqrt(v)))^2, which adds up to T2
  distances,         // n x 3: T2, Q and |a|^2
};

// Each row's T2 and Q, and whether they pass their control limits.
struct Diagnosis {
  Eigen::VectorXd t2, q;
  Eigen::Array<bool, Eigen::Dynamic, 1> t2_outlier, q_outlier;
};

enum class RotationMethod : std::uint8_t {
  varimax,  // the scores stay uncorrelated (Kaiser, 1958)
  promax,   // they may correlate (Hendrickson and White, 1964)
};

struct ModelState;
class Rotation;

// Immutable, cheap to copy and safe to share between threads. Maps live as long as any copy does.
class Model {
 public:
  using MatrixMap = Eigen::Map<const RowMatrix<double>>;
  using VectorMap = Eigen::Map<const Eigen::VectorXd>;

  EIGENPCA_API Index n_components() const;  // k
  EIGENPCA_API Index n_features() const;    // d
  EIGENPCA_API std::optional<Index> n_samples()
      const;  // unknown only after fit_covariance without it
  EIGENPCA_API std::optional<double> total_weight() const;
  EIGENPCA_API double ddof() const;
  EIGENPCA_API bool center() const;
  EIGENPCA_API bool whiten() const;
  EIGENPCA_API double total_variance() const;  // of all d centred and scaled features
  EIGENPCA_API const std::vector<std::string>& feature_names() const;
  EIGENPCA_API const Report& report() const;

  // Orthonormal rows. A row's largest entry is positive; of near ties (0.1%), the leftmost.
  MatrixMap components() const { return {array(Array::components), n_components(), n_features()}; }
  VectorMap singular_values() const { return per_component(Array::singular_values); }
  VectorMap explained_variance() const { return per_component(Array::variance); }
  VectorMap explained_variance_ratio() const { return per_component(Array::ratio); }
  VectorMap mean() const { return {array(Array::mean), n_features()}; }
  // What each centred feature is divided by: its deviation if scaled, over the root of its weight.
  VectorMap scale() const { return {array(Array::scale), n_features()}; }
  // 0 for a feature that was left out. Projection ignores such a one, and recovery gives NaN.
  VectorMap feature_weights() const { return {array(Array::feature_weights), n_features()}; }

  // In the fitted units.
  VectorMap feature_variance() const { return {array(Array::feature_variance), n_features()}; }

  // The sums of the first, second and third powers of variance / total_variance over the components
  // that were not kept. Unknown if a solver for few components of a large matrix found the model.
  EIGENPCA_API std::optional<std::array<double, 3>> discarded_power_sums() const;

  // k x d: each component times its standard deviation.
  RowMatrix<double> loadings() const {
    return explained_variance().cwiseSqrt().asDiagonal() * components();
  }

  // k x d: each feature's correlation with each component's scores; 0 for a constant feature.
  // Throws for a model fitted without centring, which holds no correlations.
  RowMatrix<double> correlations() const {
    require_centred();
    const Eigen::VectorXd deviations = feature_variance().cwiseSqrt();
    const Eigen::VectorXd inverse = (deviations.array() > 0).select(deviations.cwiseInverse(), 0);
    return (loadings() * inverse.asDiagonal()).cwiseMax(-1).cwiseMin(1);
  }

  // k x d: each feature's part in each component, in percent.
  RowMatrix<double> contributions() const { return 100 * components().cwiseAbs2(); }

  // Whether a component is no more than rounding noise. Whitening gives such a component 0.
  EIGENPCA_API bool is_null(Index component) const;

  // X is n x d, dense or sparse, and gives n x k. A vector type gives a vector of its own kind.
  // Results are float for float input, else double.
  template <class Derived>
  auto project(const Eigen::EigenBase<Derived>& X, int threads = 0) const {
    auto Z = result_for(X.derived(), n_features(), n_components());
    project(X.derived(), Z, threads);
    return Z;
  }

  // Z is n x k and gives n x d, in the original units.
  template <class Derived>
  auto recover(const Eigen::EigenBase<Derived>& Z, int threads = 0) const {
    auto X = result_for(Z.derived(), n_components(), n_features());
    recover(Z.derived(), X, threads);
    return X;
  }

  // The same into memory that the caller owns, which must not overlap the input. One dense row is
  // mapped without any allocation, unless the components have over 2^19 cells.
  EIGENPCA_API void project(const Input& X, const Output& Z, int threads = 0,
                            const Progress& = {}) const;
  EIGENPCA_API void recover(const Input& Z, const Output& X, int threads = 0,
                            const Progress& = {}) const;

  // X with each NaN replaced by its expected value, given the known cells of its row, the
  // components and the noise that they leave. Features that were left out stay as they are.
  template <class Derived>
  auto impute(const Eigen::EigenBase<Derived>& X, int threads = 0) const {
    auto filled = result_for(X.derived(), n_features(), n_features());
    impute(X.derived(), filled, threads);
    return filled;
  }
  EIGENPCA_API void impute(const Input& X, const Output& filled, int threads = 0,
                           const Progress& = {}) const;

  // The components turned so that each loads on few features; see eigenpca/rotation.hpp.
  EIGENPCA_API Rotation rotate(RotationMethod method = RotationMethod::varimax) const;

  // From one pass over dense or sparse rows.
  Diagnosis diagnose(const Input& X, double alpha = 0.05,
                     LimitForm form = LimitForm::new_rows) const {
    const double most_t2 = t2_limit(alpha, form);
    const double most_q = q_limit(alpha, form);
    const RowMatrix<double> all = measured(Statistic::distances, X);
    return {all.col(0), all.col(1), all.col(0).array() > most_t2, all.col(1).array() > most_q};
  }

  // For dense or sparse rows, in float64.
  RowMatrix<double> cos2(const Input& X) const { return measured(Statistic::cos2, X); }
  Eigen::VectorXd q_residual(const Input& X) const { return measured(Statistic::q_residual, X); }
  Eigen::VectorXd hotelling_t2(const Input& X) const {
    return measured(Statistic::hotelling_t2, X);
  }
  RowMatrix<double> q_contributions(const Input& X) const {
    return measured(Statistic::q_contributions, X);
  }
  RowMatrix<double> t2_contributions(const Input& X) const {
    return measured(Statistic::t2_contributions, X);
  }

  // The same into memory that the caller owns, with width_of(statistic) columns.
  EIGENPCA_API void measure(Statistic statistic, const Input& X, const Output& out, int threads = 0,
                            const Progress& = {}) const;
  EIGENPCA_API Index width_of(Statistic statistic) const;

  // The sum of the rows' Q over the sum of their squared lengths. For the rows (and weights) that
  // were fitted, it is 1 minus the share of the variance retained.
  EIGENPCA_API double error_ratio(const Input& X, const Weights& weights = {}, int threads = 0,
                                  const Progress& = {}) const;

  // The T2, and the Q, that a share `alpha` of normally distributed rows exceeds. The Q limit needs
  // discarded_power_sums().
  EIGENPCA_API double t2_limit(double alpha = 0.05, LimitForm form = LimitForm::new_rows) const;
  EIGENPCA_API double q_limit(double alpha = 0.05, LimitForm form = LimitForm::new_rows) const;
  // The Q limit from rows of normal operation that were not fitted: for any model and distribution.
  EIGENPCA_API double q_limit(double alpha, const Input& X) const;
  // The same from those rows' Q.
  EIGENPCA_API double q_limit_from(double alpha, std::vector<double> q_values) const;

  // The leading components alone, without a refit.
  EIGENPCA_API Model truncate(const Selection& selection) const;
  Model truncate(Index n_components) const { return truncate(Selection{n_components, {}}); }
  Model truncate(int n_components) const { return truncate(Index{n_components}); }
  Model truncate(double) const = delete;  // for a share of the variance, pass a Selection

  // Atomic: if it fails or is killed, a file that was there stays whole. Trouble with the file
  // system is std::filesystem::filesystem_error.
  EIGENPCA_API void save(const std::filesystem::path& path) const;
  // What that file holds.
  EIGENPCA_API std::string to_bytes() const;
  EIGENPCA_API static Model from_bytes(std::string_view bytes);

  // For the library's own use.
  EIGENPCA_API explicit Model(std::shared_ptr<const ModelState> state);
  const ModelState& state() const { return *state_; }

 private:
  friend class Rotation;

  enum class Array : std::uint8_t {
    components,
    singular_values,
    variance,
    ratio,
    mean,
    scale,
    feature_weights,
    feature_variance
  };

  EIGENPCA_API void require_centred() const;
  EIGENPCA_API const double* array(Array which) const;
  VectorMap per_component(Array which) const { return {array(which), n_components()}; }

  RowMatrix<double> measured(Statistic statistic, const Input& X) const {
    RowMatrix<double> out(X.as_rows_of(n_features()).rows(), width_of(statistic));
    measure(statistic, X, out);
    return out;
  }

  // A column vector is one sample, unless samples have one entry and it has more.
  template <class Derived>
  static auto result_for(const Derived& given, Index from, Index to) {
    using Real = RealOf<typename Derived::Scalar>;
    if constexpr (Derived::RowsAtCompileTime == 1) {
      return Eigen::Matrix<Real, 1, Eigen::Dynamic>(to);
    } else if constexpr (Derived::ColsAtCompileTime == 1) {
      return Eigen::Matrix<Real, Eigen::Dynamic, 1>(from == 1 && to == 1 ? given.rows() : to);
    } else {
      return RowMatrix<Real>(given.rows(), to);
    }
  }

  std::shared_ptr<const ModelState> state_;
};

// A truncated, altered, foreign or newer file is std::invalid_argument.
EIGENPCA_API Model load(const std::filesystem::path& path);

}  // namespace eigenpca
