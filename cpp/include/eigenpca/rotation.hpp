// A model's components, turned within their span so that each loads on few features.
//
// With L the model's k x d loadings and t a row's whitened scores, a rotation by the k x k matrix T
// has the loadings T'L and the scores inverse(T) t, so together they recover the same row.
#pragma once

#include <vector>

#include "eigenpca/model.hpp"

namespace eigenpca {

// Immutable. Its components are ordered by variance, and signed as a model's are.
class Rotation {
 public:
  // As R's varimax and promax, with Kaiser's normalisation. Throws if a component is null.
  EIGENPCA_API Rotation(Model model, RotationMethod method);

  const Model& model() const { return model_; }
  RotationMethod method() const { return method_; }

  // k x d. After promax they are the pattern: each feature's coefficients on the scores.
  Model::MatrixMap loadings() const { return {loadings_.data(), count(), model_.n_features()}; }
  // Each component's sum of squared loadings. Those of promax overlap.
  Model::VectorMap explained_variance() const { return {variance_.data(), count()}; }
  // k x k: the correlations of the scores.
  Model::MatrixMap score_correlations() const { return {correlations_.data(), count(), count()}; }

  // Scores of unit variance, with the types and shapes of Model::project.
  template <class Derived>
  auto project(const Eigen::EigenBase<Derived>& X, int threads = 0) const {
    auto Z = Model::result_for(X.derived(), model_.n_features(), count());
    project(X.derived(), Z, threads);
    return Z;
  }
  EIGENPCA_API void project(const Input& X, const Output& Z, int threads = 0,
                            const Progress& = {}) const;

 private:
  Index count() const { return model_.n_components(); }

  Model model_;
  RotationMethod method_;
  std::vector<double> loadings_, variance_, correlations_;
  Model scorer_;
};

}  // namespace eigenpca
