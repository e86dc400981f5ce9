#include "passes/chunk_pass.hpp"

#include <initializer_list>
#include <stdexcept>
#include <string>

#include "input/sparse_reader.hpp"
#include "passes/moments.hpp"
#include "passes/probe.hpp"
#include "passes/products.hpp"
#include "passes/sparse_scatter.hpp"
#include "passes/triangular_factor.hpp"

namespace eigenpca::in_chunks {
namespace {

using Work = Order::Work;

Findings run(Work work, const Oriented& matrix, Matrix vectors = {},
             const Precision& precision = kFloat64) {
  return matrix.rows.chunked()->run(Order::of(work, matrix, std::move(vectors), precision));
}

bool has_rows_of(const Oriented& matrix) {
  return matrix.rows.chunked()->has_rows_of(matrix.transposed);
}

// One a row. One that is empty stands for zeros.
Matrix stacked(Index width, std::initializer_list<Vector> vectors) {
  Matrix rows = Matrix::Zero(static_cast<Index>(vectors.size()), width);
  Index i = 0;
  for (const Vector& vector : vectors) rows.row(i++).head(vector.size()) = vector;
  return rows;
}

Centring part_of(const Centring& whole, Span cols) {
  if (whole.factor.size() == 0) return {};
  const auto own = [&](const Vector& all) -> Vector { return all.segment(cols.first, cols.count); };
  Centring part{{own(whole.shift.high), own(whole.shift.middle), own(whole.shift.low)},
                own(whole.factor),
                {}};
  const Span far = far_among(whole, cols);
  for (Index f = far.first; f < far.end(); ++f)
    part.far_columns.push_back(whole.far_columns[f] - cols.first);
  return part;
}

// 1 for each column that has a known cell.
Vector known_columns(const Rows& rows) {
  Vector is_known = Vector::Ones(rows.cols());
  is_known(rows.empty_columns()).setZero();
  return is_known;
}

Findings survey_of(const Rows& rows) {
  // Which sparse columns are far, one chunk cannot tell; and they are filled in for all the rows.
  const Shift guess = guess_centring(rows, !rows.is_sparse()).shift;
  Vector nearest(rows.cols()), remainder(rows.cols());
  rows.read_row(rows.heaviest(), {0, rows.cols()}, nearest.data());
  rows.read_row(rows.heaviest(), {0, rows.cols()}, remainder.data(), Part::remainder);
  return {stacked(rows.cols(), {1 - known_columns(rows).array(), guess.high, guess.middle,
                                guess.low, nearest, remainder})};
}

Findings findings_of(OuterProducts products) {
  const ColumnTotals& totals = products.totals;
  const CellVariances& variances = products.cell_variances;
  const Index width = products.lower.rows();
  return {stacked(width, {totals.sums, totals.squares, totals.block_squares.cwiseAbs2(),
                          variances.squares, variances.faint}),
          stacked(width, {totals.peaks, variances.greatest,
                          Vector::Constant(1, products.has_used_float64 ? 1 : 0)}),
          std::move(products.lower)};
}

OuterProducts products_from(Findings found, const Precision& precision) {
  return {
      std::move(found.lower),
      {found.sums.row(0), found.sums.row(1), found.greatest.row(0), found.sums.row(2).cwiseSqrt()},
      found.greatest(2, 0) != 0,
      precision == kInt16
          ? CellVariances{found.greatest.row(1), found.sums.row(3), found.sums.row(4)}
          : CellVariances{}};
}

// `own` is the chunk's rows or columns in the whole.
Findings findings_of(const Order& order, const Oriented& matrix, bool by_columns, Span own,
                     Team& team) {
  const Rows& rows = matrix.rows;
  const Centring& centring = matrix.centring;
  switch (order.work) {
    case Work::survey:
      return survey_of(rows);
    case Work::empty_columns:
      return {{}, known_columns(rows).transpose()};
    case Work::first_non_finite:
      if (const auto bad = rows.first_non_finite()) {
        return {Eigen::Vector3d(static_cast<double>(bad->row + (by_columns ? 0 : own.first)),
                                static_cast<double>(bad->col + (by_columns ? own.first : 0)),
                                bad->value)};
      }
      return {Matrix(3, 0)};
    case Work::column_totals: {
      const ColumnTotals totals = eigenpca::column_totals(rows, centring, team);
      return {stacked(rows.cols(), {totals.sums, totals.squares}), totals.peaks.transpose()};
    }
    case Work::outer_products:
      return findings_of(eigenpca::outer_products(matrix, order.precision, team));
    case Work::sparse_scatter:
      return findings_of(matrix.transposed
                             ? sparse_gram(rows, centring, team)
                             : OuterProducts{sparse_outer_products(rows, centring, team), {}});
    case Work::normal_product:
      return {eigenpca::normal_product(matrix, order.vectors, order.precision, team)};
    case Work::combine_rows:
      if (matrix.transposed != by_columns)
        return {eigenpca::combine_rows(matrix, order.vectors, team)};
      return {eigenpca::combine_rows(matrix, order.vectors.middleCols(own.first, own.count), team)};
    case Work::probe_coarsely:
      if (can_probe_coarsely(rows, centring))
        return {probe_coarsely(rows, centring, order.vectors, team)};
      [[fallthrough]];
    case Work::probe_rows:
      return {probe_rows(rows, centring, order.vectors, team)};
    case Work::triangular_factor:
      break;
  }
  Findings found;
  found.triangles.add({eigenpca::triangular_factor(
                           matrix, order.vectors.size() > 0 ? &order.vectors : nullptr, team),
                       1},
                      team.size());
  return found;
}

// Whether the findings have a column for each of the chunk's own lines.
bool goes_side_by_side(const Order& order, bool by_columns) {
  if (order.work == Work::combine_rows) return order.transposed != by_columns;
  return order.work == Work::first_non_finite ||
         (by_columns && (order.work == Work::survey || order.work == Work::column_totals));
}

void check_chunk(const ChunkLayout& layout, Index chunk, const Input& cells) {
  using std::to_string;
  if (chunk < 0 || chunk >= layout.n_chunks() || layout.as_kept(chunk).count == 0) {
    throw std::invalid_argument("the pass has no chunk " + to_string(chunk));
  }
  const auto described = [](bool is_sparse, Index rows, Index cols) {
    return (is_sparse ? "sparse and " : "dense and ") + to_string(rows) + " x " + to_string(cols);
  };
  const Index count = layout.as_read(chunk).count;
  const std::string expected =
      described(layout.is_sparse, layout.by_columns ? layout.n_rows : count,
                layout.by_columns ? count : layout.cols);
  const std::string found = described(cells.sparse() != nullptr, cells.rows(), cells.cols());
  if (found != expected) {
    throw std::invalid_argument("chunk " + to_string(chunk) + " is " + found + ", but should be " +
                                expected);
  }
}

}  // namespace

Shift guessed_shift(const Rows& rows) {
  const Matrix& survey = rows.chunked()->survey();
  return {survey.row(Chunked::kGuessHigh), survey.row(Chunked::kGuessMiddle),
          survey.row(Chunked::kGuessLow)};
}

ColumnTotals column_totals(const Rows& rows, const Centring& centring) {
  const Findings found = run(Work::column_totals, {rows, centring});
  return {found.sums.row(0), found.sums.row(1), found.greatest.row(0)};
}

Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors,
                      const Precision& precision) {
  if (has_rows_of(matrix)) return run(Work::normal_product, matrix, vectors, precision).sums;
  return combine_rows(matrix,
                      combine_rows({matrix.rows, matrix.centring, !matrix.transposed}, vectors));
}

Matrix combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients) {
  return run(Work::combine_rows, matrix, coefficients).sums;
}

Matrix probe(const Rows& rows, const Centring& centring, const Matrix& probes, bool coarsely) {
  const Oriented matrix{rows, centring};
  if (!has_rows_of(matrix)) return normal_product(matrix, probes, kFloat64);
  return run(coarsely ? Work::probe_coarsely : Work::probe_rows, matrix, probes).sums;
}

OuterProducts outer_products(const Oriented& matrix, const Precision& precision) {
  return products_from(run(Work::outer_products, matrix, {}, precision), precision);
}

OuterProducts sparse_scatter(const Oriented& matrix) {
  return products_from(run(Work::sparse_scatter, matrix), kFloat64);
}

Eigen::MatrixXd triangular_factor(const Oriented& matrix, const Matrix* vectors, Team& team) {
  return run(Work::triangular_factor, matrix, vectors != nullptr ? *vectors : Matrix())
      .triangles.total(team.size());
}

PartialState carry_out(const PassState& pass, Index chunk, const Input& cells, Team& team) {
  const ChunkLayout& layout = *pass.layout;
  const Order& order = pass.order;
  check_chunk(layout, chunk, cells);
  const Span read = layout.as_read(chunk);
  const Span own = layout.as_kept(chunk);
  Weights weights;
  if (layout.weights.size() > 0) {
    weights = Weights(DenseView{&layout.weights[layout.by_columns ? 0 : read.first], Type::float64,
                                cells.rows(), 1, sizeof(double), 0});
  }
  std::vector<Index> own_places;
  Centring own_centring;
  if (layout.by_columns) {
    own_centring = part_of(order.centring, own);
    for (Index j = own.first; j < own.end() && own.count < read.count; ++j)
      own_places.push_back(layout.kept[j] - read.first);
  }
  const Rows given(cells, weights, team);
  PartialState partial{{}, 1};
  partial.places[goes_side_by_side(order, layout.by_columns) ? chunk : 0] =
      with_columns(given, layout.by_columns ? own_places : layout.kept, [&](const Rows& rows) {
        const Oriented matrix{rows,
                              layout.by_columns ? own_centring : order.centring,
                              order.transposed,
                              order.extra_factors.size() > 0 ? &order.extra_factors : nullptr,
                              order.omits_weights,
                              own.first};
        return findings_of(order, matrix, layout.by_columns, own, team);
      });
  return partial;
}

}  // namespace eigenpca::in_chunks
