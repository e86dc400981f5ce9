// What a model holds.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "eigenpca/model.hpp"
#include "linalg/aligned.hpp"
#include "rows/frame.hpp"

namespace eigenpca {

// How the fit was set up, and what it was given.
struct Origin {
  std::optional<Index> n_samples;
  std::optional<double> total_weight;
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
  // For p = 1, 2, 3, the sum of (variance / total_variance)^p over the components not kept. Shares,
  // because the cube of a variance may leave float64.
  std::optional<std::array<double, 3>> discarded;
};

// A small model in float32, for one row at a time: it halves the memory that a row has to read.
struct FloatCopy {
  Index stride = 0;
  Aligned<float> components;
  Eigen::VectorXf high, low, factor;
};

struct ModelState : ModelData {
  explicit ModelState(ModelData data);

  Index count() const { return components.rows(); }
  Index cols() const { return components.cols(); }

  Vector singular_values;
  Vector ratio;
  Frame frame;              // centres and scales a row
  Vector whitening;         // 1 / deviation, and 0 for a null component
  Vector to_scores;         // that if the model whitens, else ones
  Vector from_scores;       // undoes that
  bool fits_float = false;  // whether float32 arithmetic can hold all of these
  std::optional<FloatCopy> float_copy;
};

}  // namespace eigenpca
