#include "rows/products.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "rows/reader.hpp"
#include "rows/sparse_products.hpp"

namespace eigenpca {
namespace {

constexpr Index kPanel = kernels::kPanelMultiple;

template <class T>
void add_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, MatrixRef result,
                        Team& team) {
  const Span cols{0, matrix.width()};
  const Index count = vectors.rows();
  const Index block_rows = cached_rows<T>(cols.count, 64);
  const auto columns = Packed<T>::of_transposed(vectors);
  const int parts = team.parts(4.0 * (count + 8) * matrix.length() * cols.count);
  std::vector<Matrix> totals(parts);
  team.begin_pass(matrix.rows.count(), matrix.length());
  team.for_each(parts, parts, [&](Index part, int) {
    Reader<T> reader(matrix, block_rows, cols.count);
    Matrix scores(block_rows, count);
    Packed<T> packed_scores(block_rows, count);
    totals[part] = zeros(count, cols.count);
    const Span own = share(part, parts, matrix.length());
    const auto block_at = [&](Index first) {
      return Span{first, std::min(block_rows, own.end() - first)};
    };
    for (Span rows = block_at(own.first); rows.count > 0; rows = block_at(rows.end())) {
      const auto block = reader.read(rows, cols);
      auto own_scores = scores.topRows(rows.count);
      own_scores.setZero();
      run(product(block, columns.at(), cols.count, own_scores),
          reader.locate(block_at(rows.end()), cols));
      packed_scores.set(own_scores);
      run(transposed_product(packed_scores.at(), block, rows.count, totals[part]));
      team.advance(rows.count);
    }
  });
  for (const Matrix& own : totals) result += own;
}

}  // namespace

template <class T>
Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  // Each thread has totals of its own, so many vectors are taken a group at a time.
  const Index group = matrix.rows.is_sparse() ? kernels::kSparseWidthMultiple : 2 * kPanel;
  Matrix result = zeros(vectors.rows(), vectors.cols());
  for (Index index = 0; index < ceil_div(vectors.rows(), group); ++index) {
    const auto [first, count] = piece(index, group, vectors.rows());
    if (matrix.rows.is_sparse()) {
      result.middleRows(first, count) =
          sparse_normal_product<T>(matrix, vectors.middleRows(first, count), team);
    } else {
      add_normal_product<T>(matrix, vectors.middleRows(first, count),
                            result.middleRows(first, count), team);
    }
  }
  return result;
}

template Matrix normal_product<float>(const Oriented&, const ConstMatrixRef&, Team&);
template Matrix normal_product<double>(const Oriented&, const ConstMatrixRef&, Team&);

Matrix combine_rows(const Rows& rows, const Frame& frame, const ConstMatrixRef& coefficients,
                    Team& team) {
  if (rows.is_sparse()) return sparse_combine_rows(rows, frame, coefficients, team);
  constexpr Index chunk = 4 * kPanel;
  constexpr Index block_rows = 128;
  const auto columns = Packed<double>::of_transposed(coefficients);
  Matrix result = uninitialised(coefficients.rows(), rows.cols());
  const int workers = team.parts(2.0 * (coefficients.rows() + 16) * rows.cells());
  std::vector<std::optional<Reader<double>>> readers(workers);
  team.begin_pass(rows.count(), rows.cols());
  team.for_each(ceil_div(rows.cols(), chunk), workers, [&](Index task, int worker) {
    auto& reader = readers[worker];
    if (!reader) reader.emplace(Oriented{rows, frame}, block_rows, chunk);
    const Span cols = piece(task, chunk, rows.cols());
    auto totals = result.middleCols(cols.first, cols.count);
    totals.setZero();
    for (Index index = 0; index < ceil_div(rows.count(), block_rows); ++index) {
      const Span own = piece(index, block_rows, rows.count());
      run(transposed_product(columns.at(own.first), reader->read(own, cols), own.count, totals),
          reader->locate(piece(index + 1, block_rows, rows.count()), cols));
      team.advance();
    }
    team.advance(cols.count);
  });
  return result;
}

}  // namespace eigenpca
