// The rows of a dense or sparse input with their weights, checked once and then read in any order.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "eigenpca/options.hpp"
#include "input/source.hpp"
#include "linalg/matrix.hpp"
#include "platform/team.hpp"

namespace eigenpca {

// How messages speak of a matrix.
struct Naming {
  const char* matrix = "X";
  const std::vector<std::string>* columns = nullptr;
  const char* remedy = "drop the row, or fill it with eigenpca.impute(X, n_components)";
  Index rows_before = 0;  // in a stream, of which the matrix is one batch
  const std::vector<Index>* places =
      nullptr;  // of the columns in what the user gave, if not the same
};

class Rows {
 public:
  // The input or source, the weights and the team must outlive this.
  Rows(const Input& input, const Weights& weights, Team& team, const Naming& naming = {});
  Rows(const Source& source, const Weights& weights, Team& team, const Naming& naming = {});
  // The same rows with these columns, as for Source::with_columns. Both must outlive it.
  Rows(const Rows& all, const std::vector<Index>& places);
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  const Source& source() const { return source_; }
  const Chunked* chunked() const { return source_.chunked(); }
  // Cells in memory to judge the rest by: all, or one chunk without its weights, or null.
  const Rows* sample() const;
  Index n_rows() const { return shape_.n_rows; }
  Index cols() const { return shape_.cols; }
  Type type() const { return shape_.type; }
  bool is_sparse() const { return shape_.is_sparse; }
  bool by_column() const { return shape_.by_column; }
  // For each column, the spacing next to 1 of the type that it was stored in; 0 for integers.
  Vector epsilons() const;
  // Of chunks, only the heaviest row can be read.
  void read_row(Index row, Span cols, double* out, Part part = Part::nearest) const;
  // The cells that a pass must read.
  double cells() const;

  bool is_weighted() const { return weights_.has_value(); }
  double total_weight() const { return total_weight_; }
  // The square root of the sum of their squares.
  double weight_norm() const { return weight_norm_; }
  // The rows of positive weight.
  Index counted() const { return counted_; }
  // A row of the greatest weight.
  Index heaviest() const { return heaviest_; }
  // Among the positive weights.
  double least_weight() const { return least_weight_; }
  double greatest_weight() const { return greatest_weight_; }
  bool has_whole_weights() const { return has_whole_weights_; }
  // Only if weighted: these rows' weights, and their square roots.
  void weights(Span rows, double* out) const;
  void root_weights(Span rows, double* out) const;

  // In rising order, the columns that are NaN in every row.
  std::vector<Index> empty_columns() const;

  struct Cell {
    Index row, col;
    double value;
  };
  std::optional<Cell> first_non_finite() const;
  // Throws NotFinite if a cell is NaN or infinite.
  void refuse_non_finite() const;
  [[noreturn]] void refuse_cell(Index row, Index col, double value) const;

 private:
  void check_size() const;
  void check_weights();

  std::optional<InMemory> in_memory_;
  std::unique_ptr<const Source> chosen_;
  const Source& source_;
  Source::Shape shape_ = source_.shape();
  Team& team_;
  std::optional<DenseView> weights_;
  Naming naming_;
  double total_weight_ = static_cast<double>(shape_.n_rows);
  double weight_norm_ = std::sqrt(total_weight_);
  Index counted_ = shape_.n_rows;
  Index heaviest_ = 0;
  double least_weight_ = 1;
  double greatest_weight_ = 1;
  bool has_whole_weights_ = true;
};

// The places that keep all of `cols` columns, with zeros in these.
std::vector<Index> places_blanking(const std::vector<Index>& blank, Index cols);

// Calls action(rows with these columns); no places means all, as they are.
template <class Action>
auto with_columns(const Rows& rows, const std::vector<Index>& places, const Action& action) {
  return places.empty() ? action(rows) : action(Rows(rows, places));
}

}  // namespace eigenpca
