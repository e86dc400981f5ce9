// What a fit can be asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "eigenpca/input.hpp"

namespace eigenpca {

// Where the fit starts. It moves on to a slower route when this one cannot keep the contract.
enum class Solver : std::uint8_t {
  automatic,
  covariance,  // eigenvectors of the d x d matrix A'A, for n >= d
  gram,        // eigenvectors of the n x n matrix AA', for d > n
  krylov,      // block Lanczos, for few components of a large matrix
  svd,         // blocked QR, then an SVD: squares nothing
};

// Called on the caller's thread, about twenty times a second and once at the end, with the rows
// read so far and the rows of all passes begun. An exception that it throws cancels the work.
using Progress = std::function<void(Index done, Index total)>;

// How often each row counts: whole weights equal repeated rows. Holds a copy of the vector given.
class Weights {
 public:
  Weights() = default;

  Weights(std::vector<double> values) {
    const auto copy = std::make_shared<const std::vector<double>>(std::move(values));
    view_ = {copy->data(), Type::float64, static_cast<Index>(copy->size()), 1, sizeof(double), 0};
    owner_ = copy;
  }

  template <class Derived>
  Weights(const Eigen::DenseBase<Derived>& values) : Weights(to_vector(values)) {}

  // Borrows an n x 1 matrix, which must outlive the call.
  explicit Weights(const DenseView& column) : view_(column) {}

  // Empty when every row counts once.
  const std::optional<DenseView>& view() const { return view_; }

 private:
  template <class Derived>
  static std::vector<double> to_vector(const Eigen::DenseBase<Derived>& values) {
    static_assert(Derived::IsVectorAtCompileTime, "weights are a vector");
    std::vector<double> copy(values.size());
    Eigen::Map<Eigen::VectorXd>(copy.data(), values.size()) =
        values.derived().template cast<double>();
    return copy;
  }

  std::optional<DenseView> view_;
  std::shared_ptr<const void> owner_;
};

// How many components to keep. Set one or neither; neither keeps min(n, d).
struct Selection {
  std::optional<Index> n_components;
  std::optional<double> variance;  // the fewest components that retain this share, in (0, 1]
};

struct Options : Selection {
  bool center = true;   // subtract each column's mean; if not, variances are taken about 0
  bool scale = false;   // divide each column by its standard deviation; a constant one by 1
  bool whiten = false;  // give the scores unit variance
  double ddof = 1;      // variances divide by n - ddof, or by the sum of the weights - ddof
  Weights weights;
  Solver solver = Solver::automatic;
  int threads = 0;  // 0: as many as OpenBLAS would use
  Progress progress;
  std::vector<std::string> feature_names;  // one a column, or none
  // How often each column counts, once it is scaled; 0 leaves it out. One a column, or none.
  std::vector<double> feature_weights;
};

// For fit_covariance: what is known of the rows that the matrix was made from.
struct CovarianceOptions : Selection {
  bool whiten = false;
  std::vector<double> mean;   // empty: 0
  std::vector<double> scale;  // what each column was divided by; empty: 1
  std::optional<Index> n_samples;
  double ddof = 1;
  int threads = 0;
  std::vector<std::string> feature_names;
  std::vector<double> feature_weights;  // as in Options
};

}  // namespace eigenpca
