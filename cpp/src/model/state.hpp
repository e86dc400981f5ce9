// What a model holds.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "eigenpca/model.hpp"
#include "input/centring.hpp"
#include "linalg/balance.hpp"
#include "linalg/lines.hpp"
#include "model/q_distribution.hpp"

namespace eigenpca {

// Weights are counts, or else shares that are worth (sum w)^2 / sum w^2 rows (Kish, 1965):
// whichever gives more. Rounding must not make equal weights of 1 count for more than their sum.
inline double effective_rows(Index n_rows, double total_weight, double weight_norm) {
  const double as_shares =
      std::min(std::pow(total_weight / weight_norm, 2), static_cast<double>(n_rows));
  return as_shares > total_weight * (1 + 1e-9) ? as_shares : total_weight;
}

// How the fit was set up, and what it was given.
struct Origin {
  std::optional<Index> n_samples;
  std::optional<double> total_weight;
  std::optional<double> effective_rows;  // the n of control limits
  double ddof = 1;
  bool center = true;
  bool whiten = false;
  double epsilon = 0;  // of the input's type
  std::vector<std::string> feature_names;
  Vector feature_weights{};  // 0 for a column that was left out; empty if all are 1

  // What sums of squares are divided by to give variances.
  double divisor() const { return total_weight ? *total_weight - ddof : 1; }
};

// All that a model is; the rest follows from it. Variances are in the fitted (scaled) units.
struct ModelData {
  Origin origin;
  Report report;
  Matrix components;        // k x d
  Vector variance;          // k
  std::vector<bool> null;   // k
  Vector mean;              // d
  Vector scale;             // d
  Vector feature_variance;  // d
  double total_variance = 0;
  std::optional<Discarded> discarded;  // if the fit found them
};

// The model in float32, which halves the memory that a row has to read.
struct FloatCopy {
  explicit FloatCopy(const ModelData& model);

  Plain<float> components;
  Plain<float> high;              // the mean's first part, as a row
  Eigen::VectorXf low, factor;    // its second, and 1 / scale
  Eigen::RowVectorXd low_scores;  // of the second part, unscaled
};

// The components as the right operand of projection or of recovery.
template <class T>
struct PackedComponents {
  Packed<T> cells;
  std::optional<Balance<T>> balance;  // if they are balanced
};

template <class T>
struct KeptComponents {
  std::once_flag once;
  PackedComponents<T> components;
};

struct ModelState : ModelData {
  // Throws std::invalid_argument if the data contradict each other.
  explicit ModelState(ModelData data);

  Index n_components() const { return components.rows(); }
  Index cols() const { return components.cols(); }

  // Whether a row is promised to be mapped without any allocation, and so on the caller's thread.
  bool is_small() const { return components.size() <= Index{1} << 19; }
  // Whether its components are too many to be kept packed.
  bool is_huge() const { return components.size() > Index{1} << 22; }
  // Only if it fits_float. Unless the model is small, it is made on first use.
  const FloatCopy& float_copy() const;

  Naming naming() const {
    return {"X", &origin.feature_names, "drop the row, or fill it with model.impute(X)"};
  }

  Vector singular_values;
  Vector ratio;
  Centring centring;        // centres and scales a row
  Vector whitening;         // 1 / deviation, and 0 for a null component
  Vector to_scores;         // that if the model whitens, else ones
  Vector from_scores;       // undoes that
  bool fits_float = false;  // whether float32 arithmetic can hold all of these
  bool is_scaled = false;
  Vector feature_weights;
  std::vector<Index> left_out;
  std::vector<Index> places;  // for Rows, with zeros for the columns that were left out; else empty
  // For each type and direction, from its first use with many rows.
  mutable std::tuple<std::array<KeptComponents<float>, 2>, std::array<KeptComponents<double>, 2>>
      packed;
  // Q's distribution for new rows takes a simulation, which is run on first use.
  mutable std::mutex held_out_mutex;
  mutable std::optional<Cumulants> held_out;

 private:
  mutable std::once_flag copied_once_;
  mutable std::optional<FloatCopy> float_copy_;
};

// What projecting or recovering this many dense rows costs.
inline double mapping_flops(const ModelState& model, Index rows) {
  return 2.0 * rows * (model.cols() + 8) * (model.n_components() + 16);
}

}  // namespace eigenpca
