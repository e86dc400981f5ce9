#include "input/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "base/compensated.hpp"
#include "base/text.hpp"
#include "eigenpca/errors.hpp"
#include "input/chunked.hpp"
#include "input/sparse_view.hpp"

namespace eigenpca {
namespace {

constexpr Index kChunk = 512;

// The position and value of the first number that is not finite.
std::optional<std::pair<Index, double>> first_non_finite_in(Line line, Index count) {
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

struct WeightSummary {
  double total = 0;
  double total_low = 0;
  double norm = 0;
  double least = HUGE_VAL;
  double greatest = 0;
  Index heaviest = 0;
  Index counted = 0;
  bool are_whole = true;
  std::optional<Index> first_bad;
};

WeightSummary summarise(const DenseView& weights, Span rows, Team& team) {
  WeightSummary summary;
  Eigen::Array<double, Eigen::Dynamic, 1, 0, kChunk> chunk;
  for (Index first = rows.first; first < rows.end(); first += kChunk) {
    team.advance();
    chunk.resize(std::min(kChunk, rows.end() - first));
    summary.are_whole &= read_line(down_column(weights, first, 0), chunk.size(), chunk.data());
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
    // Squares of the weights themselves may leave float64's range.
    const double greatest = chunk.maxCoeff();
    if (greatest > 0) {
      summary.norm =
          std::hypot(summary.norm, greatest * std::sqrt((chunk / greatest).square().sum()));
    }
    summary.counted += least > 0 ? chunk.size() : (chunk > 0).count();
    summary.least =
        std::min(summary.least, least > 0 ? least : (chunk > 0).select(chunk, HUGE_VAL).minCoeff());
    if (greatest > summary.greatest) {
      summary.greatest = chunk.maxCoeff(&summary.heaviest);
      summary.heaviest += first;
    }
  }
  return summary;
}

}  // namespace

Rows::Rows(const Input& input, const Weights& weights, Team& team, const Naming& naming)
    : in_memory_(input),
      source_(*in_memory_),
      team_(team),
      weights_(weights.view()),
      naming_(naming) {
  check_size();
  if (const SparseView* sparse = input.sparse()) check_structure(*sparse, naming.matrix, team);
  if (weights_) check_weights();
}

Rows::Rows(const Source& source, const Weights& weights, Team& team, const Naming& naming)
    : source_(source), team_(team), weights_(weights.view()), naming_(naming) {
  check_size();
  if (weights_) check_weights();
}

Rows::Rows(const Rows& all, const std::vector<Index>& places)
    : chosen_(all.source_.with_columns(places)),
      source_(*chosen_),
      team_(all.team_),
      weights_(all.weights_),
      naming_(all.naming_) {
  naming_.places = &places;
  if (weights_) check_weights();
}

const Rows* Rows::sample() const { return chunked() != nullptr ? chunked()->sample() : this; }

void Rows::check_size() const {
  if (n_rows() < 0 || cols() < 0) {
    throw std::invalid_argument(std::string(naming_.matrix) + " has a negative size");
  }
}

double Rows::cells() const {
  if (!is_sparse() || n_rows() == 0) return static_cast<double>(n_rows()) * cols();
  return static_cast<double>(source_.entries_before(n_rows()) + n_rows());
}

Vector Rows::epsilons() const {
  Vector epsilons = Vector::Constant(cols(), epsilon_of(type()));
  for (Index j = 0; shape_.column_types != nullptr && j < cols(); ++j) {
    epsilons[j] = epsilon_of(shape_.column_types[j]);
  }
  return epsilons;
}

void Rows::read_row(Index row, Span cols, double* out, Part part) const {
  if (chunked() != nullptr && row == heaviest_) {
    const Index line =
        part == Part::nearest ? Chunked::kHeaviestNearest : Chunked::kHeaviestRemainder;
    std::copy_n(&chunked()->survey()(line, cols.first), cols.count, out);
    return;
  }
  const Window window = source_.window({row, 1}, cols);
  eigenpca::read_row(window.cells, 0, window.local(cols), out, part);
}

void Rows::weights(Span rows, double* out) const {
  read_line(down_column(weights_.value(), rows.first, 0), rows.count, out);
}

void Rows::root_weights(Span rows, double* out) const {
  weights(rows, out);
  Eigen::Map<Eigen::ArrayXd> roots(out, rows.count);
  roots = roots.sqrt();
}

std::vector<Index> Rows::empty_columns() const {
  std::vector<Index> empty;
  if (n_rows() == 0) return empty;
  if (const Chunked* chunks = chunked()) {
    Eigen::RowVectorXd is_empty = chunks->survey().row(Chunked::kIsEmpty);
    if (!is_empty.isZero(0) && chunks->has_rows_of(false)) {
      is_empty = 1 - chunks->run({Order::Work::empty_columns}).greatest.array();
    }
    for (Index j = 0; j < cols(); ++j) {
      if (is_empty[j] != 0) empty.push_back(j);
    }
    return empty;
  }
  if (is_integer(type())) return empty;
  // The first row names those that may be, and as a rule none.
  std::array<double, kChunk> first;
  for (Index index = 0; index < ceil_div(cols(), kChunk); ++index) {
    const Span own = piece(index, kChunk, cols());
    read_row(0, own, first.data());
    for (Index j = 0; j < own.count; ++j) {
      if (std::isnan(first[j])) empty.push_back(own.first + j);
    }
  }
  Vector cells(empty.empty() ? 0 : cols());
  for (Index row = 1; row < n_rows() && !empty.empty(); ++row) {
    team_.advance();
    read_row(row, {empty.front(), empty.back() - empty.front() + 1}, &cells[empty.front()]);
    empty.erase(
        std::remove_if(empty.begin(), empty.end(), [&](Index j) { return !std::isnan(cells[j]); }),
        empty.end());
  }
  return empty;
}

std::optional<Rows::Cell> Rows::first_non_finite() const {
  if (chunked() != nullptr) {
    const Matrix firsts =
        chunked()->run({Order::Work::first_non_finite}).sums;  // a column for each chunk's
    if (firsts.cols() == 0) return std::nullopt;
    const auto first =
        firsts.col(std::min_element(firsts.data(), firsts.data() + firsts.cols()) - firsts.data());
    return Cell{static_cast<Index>(first[0]), static_cast<Index>(first[1]), first[2]};
  }
  for (Index row = 0; row < n_rows(); ++row) {
    team_.advance();
    const Window window = source_.window({row, 1}, {0, cols()});
    if (const SparseView* sparse = window.cells.sparse()) {
      const Index first = start_of(*sparse, 0);
      const Index count = start_of(*sparse, 1) - first;
      if (const auto bad = first_non_finite_in(values_from(*sparse, first), count)) {
        return Cell{row, column_of(*sparse, first + bad->first), bad->second};
      }
    } else if (const auto bad =
                   first_non_finite_in(along_row(*window.cells.dense(), 0, 0), cols())) {
      return Cell{row, bad->first, bad->second};
    }
  }
  return std::nullopt;
}

void Rows::refuse_non_finite() const {
  if (const auto bad = first_non_finite()) refuse_cell(bad->row, bad->col, bad->value);
}

void Rows::refuse_cell(Index row, Index col, double value) const {
  if (naming_.places != nullptr) col = (*naming_.places)[col];
  std::string column = ", " + std::to_string(col) + "]";
  if (naming_.columns != nullptr && col < static_cast<Index>(naming_.columns->size())) {
    column += " (column \"" + naming_.columns->at(col) + "\")";
  }
  std::string complaint = "is infinite; every cell must be finite";
  if (std::isnan(value)) {
    complaint = std::string("is NaN; ") + naming_.remedy;
  } else if (type() == Type::long_double) {
    complaint = "is infinite or beyond float64's range; every cell must be finite";
  }
  const std::string in_batch =
      naming_.rows_before > 0 ? ", in row " + std::to_string(row) + " of this batch," : "";
  const std::string before = std::string(naming_.matrix) + "[";
  throw NotFinite(
      before + std::to_string(naming_.rows_before + row) + column + in_batch + " " + complaint, row,
      col, {before, column + " " + complaint});
}

void Rows::check_weights() {
  const DenseView& weights = weights_.value();
  if (weights.rows != n_rows() || weights.cols != 1) {
    throw std::invalid_argument("weights must have one entry for each of the " +
                                std::to_string(n_rows()) + " rows, not " +
                                std::to_string(weights.rows * weights.cols));
  }
  const int parts = team_.parts(100.0 * n_rows());
  std::vector<WeightSummary> summaries(parts);
  team_.for_each(parts, parts, [&](Index part, int) {
    summaries[part] = summarise(weights, stretch(part, parts, n_rows()), team_);
  });
  least_weight_ = HUGE_VAL;
  greatest_weight_ = 0;
  total_weight_ = 0;
  weight_norm_ = 0;
  counted_ = 0;
  for (const WeightSummary& summary : summaries) {
    if (summary.first_bad) {
      double weight = 0;
      read_line(down_column(weights, *summary.first_bad, 0), 1, &weight);
      const std::string after =
          "] is " + shown(weight) + "; weights must be finite and not negative";
      throw BadRow("weights[" + std::to_string(*summary.first_bad) + after, *summary.first_bad,
                   {"weights[", after});
    }
    total_weight_ += summary.total + summary.total_low;
    weight_norm_ = std::hypot(weight_norm_, summary.norm);
    counted_ += summary.counted;
    has_whole_weights_ &= summary.are_whole;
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

std::vector<Index> places_blanking(const std::vector<Index>& blank, Index cols) {
  std::vector<Index> places(blank.empty() ? 0 : cols);
  std::iota(places.begin(), places.end(), 0);
  for (const Index j : blank) places[j] = -1;
  return places;
}

}  // namespace eigenpca
