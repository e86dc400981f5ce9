// The rows of a dense or sparse input with their weights, checked once and then read in any order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eigenpca/options.hpp"
#include "kernels/team.hpp"
#include "linalg/matrix.hpp"
#include "rows/cells.hpp"

namespace eigenpca {

// How messages speak of a matrix.
struct Naming {
  const char* matrix = "X";
  const std::vector<std::string>* columns = nullptr;
  const char* remedy = "drop the row, or fill it with eigenpca.impute(X, n_components)";
  Index rows_before = 0;  // in a stream, of which the matrix is one batch
};

// out[0..cols.count) = one row's cells, or one part of them.
void read_row(const Input& input, Index row, Span cols, double* out, Part part = Part::nearest);

class Rows {
 public:
  // The input, the weights and the team must outlive this.
  Rows(const Input& input, const Weights& weights, Team& team, const Naming& naming = {});

  const Input& input() const { return input_; }
  Index count() const { return count_; }
  Index cols() const { return cols_; }
  Type type() const { return input_.type(); }
  bool is_sparse() const { return input_.sparse() != nullptr; }
  // The cells that a pass must read.
  double cells() const;

  bool is_weighted() const { return weights_.has_value(); }
  double total_weight() const { return total_weight_; }
  // The rows of positive weight.
  Index counted() const { return counted_; }
  // A row of the greatest weight.
  Index heaviest() const { return heaviest_; }
  // Among the positive weights.
  double least_weight() const { return least_weight_; }
  double greatest_weight() const { return greatest_weight_; }
  // Only if weighted: the square roots of these rows' weights.
  void root_weights(Span rows, double* out) const;

  // Throws NotFinite if a cell is NaN or infinite.
  void refuse_non_finite() const;

 private:
  void check_weights();

  const Input& input_;
  Team& team_;
  Index count_;
  Index cols_;
  std::optional<DenseView> weights_;
  Naming naming_;
  double total_weight_;
  Index counted_;
  Index heaviest_ = 0;
  double least_weight_ = 1;
  double greatest_weight_ = 1;
};

}  // namespace eigenpca
