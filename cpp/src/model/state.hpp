// What a model holds.
#pragma once

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "eigenpca/model.hpp"
#include "input/centring.hpp"
#include "linalg/aligned.hpp"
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

// A small model in float32, for one row at a time: it halves the memory that a row has to read.
struct FloatCopy {
  Index stride = 0;
  Aligned<float> components;
  Eigen::VectorXf high, low, factor;
};

struct ModelState : ModelData {
  // Throws std::invalid_argument if the data contradict each other.
  explicit ModelState(ModelData data);

  Index n_components() const { return components.rows(); }
  Index cols() const { return components.cols(); }

  Vector singular_values;
  Vector ratio;
  Centring centring;        // centres and scales a row
  Vector whitening;         // 1 / deviation, and 0 for a null component
  Vector to_scores;         // that if the model whitens, else ones
  Vector from_scores;       // undoes that
  bool fits_float = false;  // whether float32 arithmetic can hold all of these
  std::optional<FloatCopy> float_copy;
  // Q's distribution for new rows takes a simulation, which is run on first use.
  mutable std::mutex held_out_mutex;
  mutable std::optional<Cumulants> held_out;
};

}  // namespace eigenpca
