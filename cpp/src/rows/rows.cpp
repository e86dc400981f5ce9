#include "rows/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "eigenpca/errors.hpp"
#include "rows/compensated.hpp"
#include "rows/sparse_view.hpp"

namespace eigenpca {
namespace {

constexpr Index kChunk = 512;

// The position and value of the first number that is not finite.
std::optional<std::pair<Index, double>> first_non_finite(Line line, Index count) {
  std::array<double, kChunk> values;
  const char* const first = static_cast<const char*>(line.first);
  for (Index index = 0; index < ceil_div(count, kChunk); ++index) {
    const Span span = piece(index, kChunk, count);
    line.first = first + span.first * line.stride;
    read_line(line, span.count, values.data());
    for (Index i = 0; i < span.count; ++i) {
      if (!std::isfinite(values[i])) return std::pair(span.first + i, values[i]);
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_cell(Index row, Index col, double value, Type type, const Naming& naming) {
  std::string message = std::string(naming.matrix) + "[" +
                        std::to_string(naming.rows_before + row) + ", " + std::to_string(col) + "]";
  if (naming.columns != nullptr && col < static_cast<Index>(naming.columns->size())) {
    message += " (column \"" + naming.columns->at(col) + "\")";
  }
  if (naming.rows_before > 0) message += ", in row " + std::to_string(row) + " of this batch,";
  if (std::isnan(value)) {
    message += std::string(" is NaN; ") + naming.remedy;
  } else if (type == Type::long_double) {
    message += " is infinite or beyond float64's range; every cell must be finite";
  } else {
    message += " is infinite; every cell must be finite";
  }
  throw NotFinite(message, row, col);
}

struct WeightSummary {
  double total = 0;
  double total_low = 0;
  double least = HUGE_VAL;
  double greatest = 0;
  Index heaviest = 0;
  Index counted = 0;
  std::optional<Index> first_bad;
};

WeightSummary summarise(const DenseView& weights, Span rows, Team& team) {
  WeightSummary summary;
  Eigen::Array<double, Eigen::Dynamic, 1, 0, kChunk> chunk;
  for (Index first = rows.first; first < rows.end(); first += kChunk) {
    team.advance();
    chunk.resize(std::min(kChunk, rows.end() - first));
    read_line(down_column(weights, first, 0), chunk.size(), chunk.data());
    const double sum = chunk.sum();
    const double least = chunk.minCoeff();
    if (least < 0 || !std::isfinite(sum)) {
      const auto bad = std::find_if(chunk.begin(), chunk.end(),
                                    [](double w) { return w < 0 || !std::isfinite(w); });
      if (bad != chunk.end()) {
        summary.first_bad = first + (bad - chunk.begin());
        break;
      }
    }
    add_compensated(summary.total, summary.total_low, sum);
    summary.counted += least > 0 ? chunk.size() : (chunk > 0).count();
    summary.least =
        std::min(summary.least, least > 0 ? least : (chunk > 0).select(chunk, HUGE_VAL).minCoeff());
    if (chunk.maxCoeff() > summary.greatest) {
      summary.greatest = chunk.maxCoeff(&summary.heaviest);
      summary.heaviest += first;
    }
  }
  return summary;
}

}  // namespace

void read_row(const Input& input, Index row, Span cols, double* out, Part part) {
  if (const DenseView* dense = input.dense()) {
    read_line(along_row(*dense, row, cols.first), cols.count, out, part);
    return;
  }
  // The entries are read into the front, then moved to their columns from the last one back.
  const SparseView& sparse = *input.sparse();
  const Span entries = entries_in(sparse, row, cols);
  read_line(values_from(sparse, entries.first), entries.count, out, part);
  std::fill(out + entries.count, out + cols.count, 0.0);
  for (Index i = entries.count - 1; i >= 0; --i) {
    std::swap(out[i], out[column_of(sparse, entries.first + i) - cols.first]);
  }
}

Rows::Rows(const Input& input, const Weights& weights, Team& team, const Naming& naming)
    : input_(input),
      team_(team),
      count_(input.rows()),
      cols_(input.cols()),
      weights_(weights.view()),
      naming_(naming),
      total_weight_(static_cast<double>(count_)),
      counted_(count_) {
  if (count_ < 0 || cols_ < 0) {
    throw std::invalid_argument(std::string(naming.matrix) + " has a negative size");
  }
  if (const SparseView* sparse = input.sparse()) check_structure(*sparse, naming.matrix, team);
  if (weights_) check_weights();
}

double Rows::cells() const {
  return is_sparse() ? static_cast<double>(input_.sparse()->entries + count_)
                     : static_cast<double>(count_) * cols_;
}

void Rows::root_weights(Span rows, double* out) const {
  read_line(down_column(weights_.value(), rows.first, 0), rows.count, out);
  Eigen::Map<Eigen::ArrayXd> roots(out, rows.count);
  roots = roots.sqrt();
}

void Rows::refuse_non_finite() const {
  for (Index row = 0; row < count_; ++row) {
    team_.advance();
    if (const SparseView* sparse = input_.sparse()) {
      const Index first = start_of(*sparse, row);
      const Index count = start_of(*sparse, row + 1) - first;
      if (const auto bad = first_non_finite(values_from(*sparse, first), count)) {
        refuse_cell(row, column_of(*sparse, first + bad->first), bad->second, input_.type(),
                    naming_);
      }
    } else if (const auto bad =
                   first_non_finite(along_row(*input_.dense(), row, 0), input_.cols())) {
      refuse_cell(row, bad->first, bad->second, input_.type(), naming_);
    }
  }
}

void Rows::check_weights() {
  const DenseView& weights = weights_.value();
  if (weights.rows != count_ || weights.cols != 1) {
    throw std::invalid_argument("weights must have one entry for each of the " +
                                std::to_string(count_) + " rows, not " +
                                std::to_string(weights.rows * weights.cols));
  }
  const int parts = team_.parts(100.0 * count_);
  std::vector<WeightSummary> summaries(parts);
  team_.for_each(parts, parts, [&](Index part, int) {
    summaries[part] = summarise(weights, share(part, parts, count_), team_);
  });
  least_weight_ = HUGE_VAL;
  greatest_weight_ = 0;
  total_weight_ = 0;
  counted_ = 0;
  for (const WeightSummary& summary : summaries) {
    if (summary.first_bad) {
      double weight = 0;
      read_line(down_column(weights, *summary.first_bad, 0), 1, &weight);
      throw BadRow("weights[" + std::to_string(*summary.first_bad) + "] is " + shown(weight) +
                       "; weights must be finite and not negative",
                   *summary.first_bad);
    }
    total_weight_ += summary.total + summary.total_low;
    counted_ += summary.counted;
    least_weight_ = std::min(least_weight_, summary.least);
    if (summary.greatest > greatest_weight_) {
      greatest_weight_ = summary.greatest;
      heaviest_ = summary.heaviest;
    }
  }
  if (!std::isfinite(total_weight_)) {
    throw std::invalid_argument("the sum of the weights is beyond float64's range");
  }
}

}  // namespace eigenpca
