#include "passes/products.hpp"

#include <algorithm>

#include "input/reader.hpp"
#include "passes/sparse_products.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

constexpr Index kPanel = kernels::kPanelMultiple;

// One stretch's part of Q M'M.
template <class T>
struct NormalProduct {
  NormalProduct(const Oriented& matrix, Index block_rows, Index count)
      : reader(matrix, block_rows, matrix.width()),
        scores(block_rows, count),
        packed_scores(block_rows, count),
        totals(zeros(count, matrix.width())) {}

  Reader<T> reader;
  Matrix scores;
  Packed<T> packed_scores;
  Matrix totals;
};

template <class T>
void add_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, MatrixRef result,
                        Team& team) {
  const Span cols{0, matrix.width()};
  const Index count = vectors.rows();
  const Index block_rows = cached_rows<T>(cols.count, 64);
  const auto columns = Packed<T>::of_transposed(vectors);
  const int parts = team.parts(4.0 * (count + 8) * matrix.length() * cols.count);
  Slots<NormalProduct<T>> products(parts);
  Sweep::dense(matrix, block_rows, parts).run(team, [&](const Block& block) {
    NormalProduct<T>& own = products.at(block.stretch, matrix, block_rows, count);
    const auto packed = own.reader.read(block.rows, cols);
    auto scores = own.scores.topRows(block.rows.count);
    scores.setZero();
    run(product(packed, columns.at(), cols.count, scores),
        own.reader.locate(block.next_rows, cols));
    own.packed_scores.set(scores);
    run(transposed_product(own.packed_scores.at(), packed, block.rows.count, own.totals));
  });
  products.for_each([&](const NormalProduct<T>& own) { result += own.totals; });
}

}  // namespace

Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors,
                      const Precision& precision, Team& team) {
  // Each thread has totals of its own, so many vectors are taken a group at a time.
  const Index group = matrix.rows.is_sparse() ? kernels::kSparseWidthMultiple : 2 * kPanel;
  Matrix result = zeros(vectors.rows(), vectors.cols());
  with_real(precision, [&](auto real) {
    using T = decltype(real);
    for (Index index = 0; index < ceil_div(vectors.rows(), group); ++index) {
      const Span own = piece(index, group, vectors.rows());
      const ConstMatrixRef given = vectors.middleRows(own.first, own.count);
      auto target = result.middleRows(own.first, own.count);
      if (matrix.rows.is_sparse()) {
        target = sparse_normal_product<T>(matrix, given, team);
      } else {
        add_normal_product<T>(matrix, given, target, team);
      }
    }
  });
  return result;
}

Matrix combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients, Team& team) {
  if (matrix.rows.is_sparse()) return sparse_combine_rows(matrix, coefficients, team);
  constexpr Index block_rows = 128;
  const int workers = team.parts(2.0 * (coefficients.rows() + 16) * matrix.rows.cells());
  const Index band = std::min(4 * kPanel, round_up(ceil_div(matrix.width(), workers), kPanel));
  Sweep sweep = Sweep::dense(matrix, block_rows, workers);
  sweep.stretches = 1;
  sweep.bands = ceil_div(matrix.width(), band);
  // A few long vectors would be padded to a whole panel, so those are packed block by block.
  const bool packs_once = matrix.length() <= matrix.width() || coefficients.rows() >= kPanel;
  const auto columns = packs_once ? Packed<double>::of_transposed(coefficients) : Packed<double>();
  Matrix result = uninitialised(coefficients.rows(), matrix.width());
  Slots<Reader<double>> readers(workers);
  Slots<Packed<double>> pieces(workers);
  sweep.run(team, [&](const Block& block) {
    const auto left = [&] {
      if (packs_once) return columns.at(block.rows.first);
      Packed<double>& own = pieces.at(block.worker, block_rows, coefficients.rows());
      own.set_transposed(coefficients.middleCols(block.rows.first, block.rows.count));
      return own.at();
    };
    Reader<double>& reader = readers.at(block.worker, matrix, block_rows, band);
    const Span cols = piece(block.band, band, matrix.width());
    auto totals = result.middleCols(cols.first, cols.count);
    if (block.is_first) totals.setZero();
    run(transposed_product(left(), reader.read(block.rows, cols), block.rows.count, totals),
        reader.locate(block.next_rows, cols));
  });
  return result;
}

Matrix scatter_product(const Rows& rows, const Centring& centring, const ConstMatrixRef& vectors,
                       Team& team) {
  if (rows.cols() <= rows.n_rows())
    return normal_product({rows, centring}, vectors, kFloat64, team);
  return combine_rows({rows, centring}, combine_rows({rows, centring, true}, vectors, team), team);
}

}  // namespace eigenpca
