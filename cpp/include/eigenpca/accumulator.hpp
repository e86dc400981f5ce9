// PCA of rows that arrive in batches, each seen once, with the same answer as fit() on all of them.
//
//   eigenpca::Accumulator total;
//   while (read(batch)) total.update(batch);
//   const eigenpca::Model model = total.fit(options);
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "eigenpca/model.hpp"

namespace eigenpca {

// Safe to use from several threads at once. Its memory is a few d x d matrices once n > 2d, and
// the rows themselves until then; sparse rows stay as they are while that is less.
// A column that is NaN in all the rows is left out. A call that throws leaves it as it was.
class Accumulator {
 public:
  // Rows of nearly deficient rank need a slower form of the state, unless max_components says that
  // no more than so many components will be asked for.
  EIGENPCA_API explicit Accumulator(std::optional<Index> max_components = {}, int threads = 0);
  EIGENPCA_API Accumulator(const Accumulator& other);
  EIGENPCA_API Accumulator& operator=(const Accumulator& other);
  EIGENPCA_API ~Accumulator();

  // Any number of rows, of any type, dense or sparse. Any names must agree with earlier ones.
  // A column vector is one row, unless the rows before had one feature.
  EIGENPCA_API void update(const Input& batch, const Weights& weights = {},
                           const Progress& progress = {},
                           const std::vector<std::string>& feature_names = {});

  // Gives up merging, saving, and fits with scale or feature_weights, which all throw from then on.
  // With max_components, a long stream of floats can then be multiplied in 16 bits.
  EIGENPCA_API void seal();

  // Adds the rows that the other has seen. The lesser max_components holds from then on.
  EIGENPCA_API void merge(const Accumulator& other);

  // The stream goes on afterwards. Weights belong to update(), and are refused here. With neither
  // n_components nor variance, it keeps min(n, d, max_components).
  EIGENPCA_API Model fit(const Options& options = {}) const;

  EIGENPCA_API Index n_samples() const;
  EIGENPCA_API double total_weight() const;
  EIGENPCA_API std::optional<Index> n_features() const;  // unknown until the first row
  EIGENPCA_API std::optional<Index> max_components() const;
  EIGENPCA_API std::vector<std::string> feature_names() const;

  // As for a Model.
  EIGENPCA_API void save(const std::filesystem::path& path) const;
  EIGENPCA_API static Accumulator load(const std::filesystem::path& path, int threads = 0);
  EIGENPCA_API std::string to_bytes() const;
  EIGENPCA_API static Accumulator from_bytes(std::string_view bytes, int threads = 0);

 private:
  struct Guarded;
  std::unique_ptr<Guarded> guarded_;
};

}  // namespace eigenpca
