#include "passes/sparse_products.hpp"

#include <algorithm>
#include <vector>

#include "input/sparse_reader.hpp"
#include "passes/sparse_sums.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// What one entry costs, in floating-point operations of the dense kernels.
constexpr double kEntryCost = 100;
// What a column takes in SparseSums.
constexpr double kColumnBytes = 12.0 * kSparseVectors;

Index far_count(const Centring& centring) {
  return static_cast<Index>(centring.far_columns.size());
}

// Gives the block's rows of A Q'.
template <class T>
class BlockScores {
 public:
  BlockScores(const Centring& centring, const ConstMatrixRef& vectors)
      : columns_(vectors.cols() + far_count(centring)) {
    auto columns = columns_.map().topLeftCorner(vectors.cols(), vectors.rows());
    columns = (centring.factor.asDiagonal() * vectors.transpose()).template cast<T>();
    const Vector offset = sparse_offset(centring);
    LaneRow<double> correction = LaneRow<double>::Zero();
    for (Index j = 0; j < offset.size(); ++j) {
      correction += offset[j] * columns_.map().row(j).template cast<double>();
    }
    correction_ = correction.cast<T>();
    for (Index f = 0; f < far_count(centring); ++f) {
      columns_.map().row(vectors.cols() + f).swap(columns_.map().row(centring.far_columns[f]));
    }
  }

  void operator()(Span, const kernels::SparseBlock<T>& stored, SparseReader<T>& reader,
                  LaneMatrix<T>& scores) const {
    kernels::active<T>().sparse_times(stored, columns_.data(), kSparseVectors, scores.data());
    if (const auto& far = reader.far_columns(); far.starts[far.rows] > 0) {
      LaneMatrix<T> more(far.rows, kSparseVectors);
      kernels::active<T>().sparse_times(far, columns_.data(), kSparseVectors, more.data());
      scores += more;
    }
    scores =
        reader.root_weights().template cast<T>().asDiagonal() * (scores.rowwise() - correction_);
  }

 private:
  LaneTable<T> columns_;  // a row for each column of X, and then one more for each far column
  LaneRow<T> correction_;
};

// Gives the block's rows of U'.
template <class T>
auto rows_of(const ConstMatrixRef& coefficients) {
  return [&](Span rows, const kernels::SparseBlock<T>&, SparseReader<T>&, LaneMatrix<T>& scores) {
    scores.setZero();
    scores.leftCols(coefficients.rows()) =
        coefficients.middleCols(rows.first, rows.count).transpose().template cast<T>();
  };
}

// One task's part of B'Y and 1'Y.
template <class T>
struct Combination {
  explicit Combination(Index cols) : sums(cols) {}

  SparseSums<T> sums;  // for each column of its band, and then for each far one
  LaneRow<double> score_sums = LaneRow<double>::Zero();
  LaneMatrix<T> scores;  // of the block in hand
};

// result = the first rows of Y'A, where make_scores gives Y block by block.
template <class T, class MakeScores>
void combine(const Rows& rows, const Centring& centring, const Sweep& sweep,
             const MakeScores& make_scores, Eigen::Ref<Matrix> result, Team& team) {
  using Combinations = Slots<Combination<T>>;
  Slots<SparseReader<T>> readers(sweep.workers());
  const auto add = [&](const Block& block, Combinations& combinations) {
    const Span cols = sweep.cols_of(block.band);
    SparseReader<T>& reader = readers.at(block.worker, rows, centring);
    Combination<T>& own =
        combinations.at(block.stretch, cols.count + far_among(centring, cols).count);
    const auto entries = reader.read_stored(block.rows, cols);
    LaneMatrix<T>& scores = resized(own.scores, block.rows.count, kSparseVectors);
    make_scores(block.rows, entries, reader, scores);
    scores = reader.root_weights().template cast<T>().asDiagonal() * scores;
    own.score_sums += scores.template cast<double>().colwise().sum();
    own.sums.add(entries, scores.data());
    own.sums.add(reader.far_columns(), scores.data());
  };
  const Vector offset = sparse_offset(centring);
  sweep.run_with_tables<Combination<T>>(
      team, add, [&](Index band, Span cols, Combinations& combinations) {
        LaneRow<double> score_sums = LaneRow<double>::Zero();
        combinations.for_each([&](const Combination<T>& own) { score_sums += own.score_sums; });
        const Span all = sweep.cols_of(band);
        const Index far_lines = all.count - far_among(centring, all).first;
        const Span far = far_among(centring, cols);
        for (Index j = cols.first, f = far.first; j < cols.end(); ++j) {
          const Index line =
              f < far.end() && centring.far_columns[f] == j ? far_lines + f++ : j - all.first;
          LaneRow<double> sum = -offset[j] * score_sums;
          combinations.for_each([&](const Combination<T>& own) { sum += own.sums.column(line); });
          result.col(j) = centring.factor[j] * sum.head(result.rows()).transpose();
        }
      });
}

// result = U A
template <class T>
void combine_given(const Rows& rows, const Centring& centring, const ConstMatrixRef& coefficients,
                   Eigen::Ref<Matrix> result, Team& team) {
  const Sweep sweep = Sweep::sparse_in_bands(rows, centring, kEntryCost, kColumnBytes, team);
  combine<T>(rows, centring, sweep, rows_of<T>(coefficients), result, team);
}

// Q A', which has a column for each row of X.
template <class T>
Matrix scores_of(const Rows& rows, const Centring& centring, const ConstMatrixRef& vectors,
                 Team& team) {
  const BlockScores<T> multiply(centring, vectors);
  Matrix result(vectors.rows(), rows.n_rows());
  const int parts = team.parts(kEntryCost * rows.cells());
  Slots<SparseReader<T>> readers(parts);
  Slots<LaneMatrix<T>> buffers(parts);
  Sweep::sparse(rows, centring, parts).run(team, [&](const Block& block) {
    SparseReader<T>& reader = readers.at(block.worker, rows, centring);
    LaneMatrix<T>& scores = resized(buffers.at(block.worker), block.rows.count, kSparseVectors);
    const auto entries = reader.read_stored(block.rows);
    multiply(block.rows, entries, reader, scores);
    result.middleCols(block.rows.first, block.rows.count) =
        scores.leftCols(vectors.rows()).transpose().template cast<double>();
  });
  return result;
}

}  // namespace

template <class T>
Matrix sparse_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  const Rows& rows = matrix.rows;
  const Centring& centring = matrix.centring;
  Matrix combined = uninitialised(vectors.rows(), rows.cols());
  if (matrix.transposed) {
    combine_given<T>(rows, centring, vectors, combined, team);
    return scores_of<T>(rows, centring, combined, team);
  }
  const Sweep sweep =
      Sweep::sparse(rows, centring, parts_with_totals(rows, kEntryCost, kColumnBytes, team));
  combine<T>(rows, centring, sweep, BlockScores<T>(centring, vectors), combined, team);
  return combined;
}

template Matrix sparse_normal_product<float>(const Oriented&, const ConstMatrixRef&, Team&);
template Matrix sparse_normal_product<double>(const Oriented&, const ConstMatrixRef&, Team&);

Matrix sparse_combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients, Team& team) {
  Matrix result = uninitialised(coefficients.rows(), matrix.width());
  for (Index index = 0; index < ceil_div(coefficients.rows(), kSparseVectors); ++index) {
    const auto [first, count] = piece(index, kSparseVectors, coefficients.rows());
    const ConstMatrixRef group = coefficients.middleRows(first, count);
    if (matrix.transposed) {
      result.middleRows(first, count) =
          scores_of<double>(matrix.rows, matrix.centring, group, team);
    } else {
      combine_given<double>(matrix.rows, matrix.centring, group, result.middleRows(first, count),
                            team);
    }
  }
  return result;
}

}  // namespace eigenpca
