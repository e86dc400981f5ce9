#include "passes/products.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "input/line_reader.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sparse_products.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

constexpr Index kPanel = kernels::kPanelMultiple;
// A block's rows are the terms of one running sum of the thin products.
constexpr Index kBlockRows = kPanel;
// Passes that go one way only take long rows in bands of this many columns.
constexpr Index kBandCols = 8 * kPanel;

// Q M'M, with each block going there and back while it is in the cache.
template <class T>
Matrix there_and_back(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  const LineForm<T> form(matrix);
  const Span cols{0, matrix.width()};
  const Index count = vectors.rows();
  const auto prepared = form.prepared(vectors);
  struct Stretch {
    LineReader<T> reader;
    Matrix scores;
    Plain<T> coefficients;
    Matrix totals;
    Vector sums;
  };
  const int parts = team.parts(4.0 * (count + 8) * matrix.length() * cols.count);
  std::vector<std::optional<Stretch>> stretches(parts);
  Sweep::dense(matrix, kBlockRows, parts).run(team, [&](const Block& block) {
    if (block.is_first) {
      stretches[block.stretch].emplace(Stretch{{form, kBlockRows, cols.count},
                                               Matrix(kBlockRows, count),
                                               {kBlockRows, count},
                                               zeros(count, cols.count),
                                               Vector::Zero(count)});
    }
    Stretch& own = stretches[block.stretch].value();
    const auto lines = own.reader.read(block.rows, cols);
    auto scores = own.scores.topRows(block.rows.count);
    scores.rowwise() = -prepared.second;
    add_dots(lines, prepared.first.map(), scores, own.reader.locate(block.next_rows, cols));
    auto coefficients = own.coefficients.corner(block.rows.count, count);
    coefficients = scores.template cast<T>();
    for (const auto& row : coefficients.rowwise())
      own.sums += row.transpose().template cast<double>();
    add_combinations(lines, coefficients, own.totals);
  });
  Matrix result = zeros(count, cols.count);
  Vector sums = Vector::Zero(count);
  for (const std::optional<Stretch>& own : stretches) {
    if (!own) continue;
    result += own->totals;
    sums += own->sums;
  }
  form.finish(result, sums);
  return result;
}

// U M. The threads share out its columns.
template <class T>
Matrix combinations_of(const Oriented& matrix, const ConstMatrixRef& coefficients, Team& team) {
  const LineForm<T> form(matrix);
  const Index count = coefficients.rows();
  const int workers = team.parts(2.0 * (count + 16) * matrix.rows.cells());
  const Index band = std::min(kBandCols, round_up(ceil_div(matrix.width(), workers), kPanel));
  Sweep sweep = Sweep::dense(matrix, kBlockRows, workers);
  sweep.stretches = 1;
  sweep.bands = ceil_div(matrix.width(), band);
  Matrix result = uninitialised(count, matrix.width());
  Slots<LineReader<T>> readers(workers);
  Slots<Plain<T>> pieces(workers);
  sweep.run(team, [&](const Block& block) {
    auto own = pieces.at(block.worker, kBlockRows, count).corner(block.rows.count, count);
    own =
        coefficients.middleCols(block.rows.first, block.rows.count).transpose().template cast<T>();
    const Span cols = piece(block.band, band, matrix.width());
    auto totals = result.middleCols(cols.first, cols.count);
    if (block.is_first) totals.setZero();
    add_combinations(readers.at(block.worker, form, kBlockRows, band).read(block.rows, cols), own,
                     totals);
  });
  form.finish(result, coefficients.template cast<T>().template cast<double>().rowwise().sum());
  return result;
}

// Q M'. The threads share out its rows.
template <class T>
Matrix scores_of(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  const LineForm<T> form(matrix);
  const auto prepared = form.prepared(vectors);
  const int workers = team.parts(2.0 * (vectors.rows() + 16) * matrix.rows.cells());
  Matrix result = uninitialised(matrix.length(), vectors.rows());
  Slots<LineReader<T>> readers(workers);
  Sweep::dense(matrix, kBlockRows, workers).run(team, [&](const Block& block) {
    LineReader<T>& reader = readers.at(block.worker, form, kBlockRows, kBandCols);
    auto scores = result.middleRows(block.rows.first, block.rows.count);
    scores.rowwise() = -prepared.second;
    for (Index band = 0; band < ceil_div(matrix.width(), kBandCols); ++band) {
      const Span cols = piece(band, kBandCols, matrix.width());
      add_dots(reader.read(block.rows, cols),
               prepared.first.map().middleCols(cols.first, cols.count), scores);
    }
  });
  return result.transpose();
}

// Two passes in place are quicker than one that transposes every block.
template <class T>
Matrix dense_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  const Oriented a{matrix.rows, matrix.centring};
  if (!matrix.transposed || !LineForm<T>::can_read_in_place(a))
    return there_and_back<T>(matrix, vectors, team);
  return scores_of<T>(a, combinations_of<T>(a, vectors, team), team);
}

}  // namespace

Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors,
                      const Precision& precision, Team& team) {
  if (matrix.rows.chunked() != nullptr)
    return in_chunks::normal_product(matrix, vectors, precision);
  // Each thread has totals of its own, so many vectors are taken a group at a time.
  const Index group = matrix.rows.is_sparse() ? kernels::kSparseWidthMultiple
                                              : (matrix.transposed ? kPanel / 2 : 2 * kPanel);
  Matrix result = zeros(vectors.rows(), vectors.cols());
  with_real(precision, [&](auto real) {
    using T = decltype(real);
    for (Index index = 0; index < ceil_div(vectors.rows(), group); ++index) {
      const Span own = piece(index, group, vectors.rows());
      const ConstMatrixRef given = vectors.middleRows(own.first, own.count);
      result.middleRows(own.first, own.count) = matrix.rows.is_sparse()
                                                    ? sparse_normal_product<T>(matrix, given, team)
                                                    : dense_normal_product<T>(matrix, given, team);
    }
  });
  return result;
}

Matrix combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients, Team& team) {
  if (matrix.rows.chunked() != nullptr) return in_chunks::combine_rows(matrix, coefficients);
  if (matrix.rows.is_sparse()) return sparse_combine_rows(matrix, coefficients, team);
  return matrix.transposed ? scores_of<double>({matrix.rows, matrix.centring}, coefficients, team)
                           : combinations_of<double>(matrix, coefficients, team);
}

Matrix scatter_product(const Rows& rows, const Centring& centring, const ConstMatrixRef& vectors,
                       Team& team) {
  if (rows.cols() <= rows.n_rows() || rows.chunked() != nullptr)
    return normal_product({rows, centring}, vectors, kFloat64, team);
  return combine_rows({rows, centring}, combine_rows({rows, centring, true}, vectors, team), team);
}

}  // namespace eigenpca
