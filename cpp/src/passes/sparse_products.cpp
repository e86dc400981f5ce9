#include "passes/sparse_products.hpp"

#include <algorithm>
#include <vector>

#include "base/compensated.hpp"
#include "input/sparse_reader.hpp"
#include "linalg/aligned.hpp"
#include "passes/outer_products.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

constexpr Index kLanes = kernels::kSparseWidthMultiple;
// What one entry costs, in floating-point operations of the dense kernels.
constexpr double kEntryCost = 100;
// Threads' own totals together: this, or as much as the entries take.
constexpr double kPrivateTotalsBytes = 128e6;

// One line of kLanes numbers for each row or column of X.
template <class T>
class Lines {
 public:
  using Map = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, kLanes, Eigen::RowMajor>>;

  explicit Lines(Index count) : count_(count), memory_(count * kLanes) { map().setZero(); }

  T* data() const { return memory_.data(); }
  Map map() const { return {data(), count_, kLanes}; }

 private:
  Index count_;
  Aligned<T> memory_;
};

using Sums = Eigen::Matrix<double, 1, kLanes>;
template <class T>
using Scores = Eigen::Matrix<T, Eigen::Dynamic, kLanes, Eigen::RowMajor>;

// Gives the block's rows of A Q'.
template <class T>
class BlockScores {
 public:
  BlockScores(const Centring& centring, const ConstMatrixRef& vectors) : columns_(vectors.cols()) {
    auto columns = columns_.map().leftCols(vectors.rows());
    columns = (centring.factor.asDiagonal() * vectors.transpose()).template cast<T>();
    const Vector offset = sparse_offset(centring);
    Sums correction = Sums::Zero();
    for (Index j = 0; j < offset.size(); ++j) {
      correction += offset[j] * columns_.map().row(j).template cast<double>();
    }
    correction_ = correction.cast<T>();
  }

  void operator()(Span, const kernels::SparseBlock<T>& block, const Vector& roots,
                  Scores<T>& scores) const {
    kernels::active<T>().sparse_times(block, columns_.data(), kLanes, scores.data());
    scores = roots.cast<T>().asDiagonal() * (scores.rowwise() - correction_);
  }

 private:
  Lines<T> columns_;
  Eigen::Matrix<T, 1, kLanes> correction_;
};

// Gives the block's rows of U'.
template <class T>
auto rows_of(const ConstMatrixRef& coefficients) {
  return [&](Span rows, const kernels::SparseBlock<T>&, const Vector&, Scores<T>& scores) {
    scores.setZero();
    scores.leftCols(coefficients.rows()) =
        coefficients.middleCols(rows.first, rows.count).transpose().template cast<T>();
  };
}

// One stretch's part of B'Y and 1'Y.
template <class T>
struct Combination {
  explicit Combination(Index cols) : recent(cols), totals(cols), terms(cols) {}

  Sums column(Index j) const {
    return totals.map().row(j) + recent.map().row(j).template cast<double>();
  }

  Lines<T> recent;
  Lines<double> totals;
  std::vector<std::uint8_t> terms;
  Sums score_sums = Sums::Zero();
  Scores<T> scores;  // of the block in hand
};

// The first `count` rows of Y'A, where make_scores gives Y block by block.
template <class T, class MakeScores>
Matrix combine(const Rows& rows, const Centring& centring, Index count,
               const MakeScores& make_scores, Team& team) {
  const Index cols = rows.cols();
  const double bytes = std::max(kPrivateTotalsBytes, 12 * rows.cells());
  const int parts = std::min(team.parts(kEntryCost * rows.cells()),
                             1 + static_cast<int>(std::min(1e3, bytes / (12.0 * kLanes * cols))));
  Slots<SparseReader<T>> readers(parts);
  Slots<Combination<T>> combinations(parts);
  Sweep::sparse(rows, centring, parts).run(team, [&](const Block& block) {
    SparseReader<T>& reader = readers.at(block.worker, rows, centring);
    Combination<T>& own = combinations.at(block.stretch, cols);
    const auto entries = reader.read(block.rows);
    Scores<T>& scores = resized(own.scores, block.rows.count, kLanes);
    make_scores(block.rows, entries, reader.root_weights(), scores);
    scores = reader.root_weights().template cast<T>().asDiagonal() * scores;
    own.score_sums += scores.template cast<double>().colwise().sum();
    kernels::active<T>().sparse_transposed_times(
        entries, scores.data(), {own.recent.data(), own.terms.data(), own.totals.data()});
  });
  Sums score_sums = Sums::Zero();
  combinations.for_each([&](const Combination<T>& own) { score_sums += own.score_sums; });
  const Vector offset = sparse_offset(centring);
  Matrix result = uninitialised(count, cols);
  team.for_each(parts, parts, [&](Index part, int) {
    const Span band = stretch(part, parts, cols);
    for (Index j = band.first; j < band.end(); ++j) {
      Sums sum = -offset[j] * score_sums;
      combinations.for_each([&](const Combination<T>& own) { sum += own.column(j); });
      result.col(j) = centring.factor[j] * sum.head(count).transpose();
    }
  });
  return result;
}

// Q A', which has a column for each row of X.
template <class T>
Matrix scores_of(const Rows& rows, const Centring& centring, const ConstMatrixRef& vectors,
                 Team& team) {
  const BlockScores<T> multiply(centring, vectors);
  Matrix result(vectors.rows(), rows.n_rows());
  const int parts = team.parts(kEntryCost * rows.cells());
  Slots<SparseReader<T>> readers(parts);
  Slots<Scores<T>> buffers(parts);
  Sweep::sparse(rows, centring, parts).run(team, [&](const Block& block) {
    SparseReader<T>& reader = readers.at(block.worker, rows, centring);
    Scores<T>& scores = resized(buffers.at(block.worker), block.rows.count, kLanes);
    const auto entries = reader.read(block.rows);
    multiply(block.rows, entries, reader.root_weights(), scores);
    result.middleCols(block.rows.first, block.rows.count) =
        scores.leftCols(vectors.rows()).transpose().template cast<double>();
  });
  return result;
}

// A row of the lower triangle is carried off after as many additions as a dense block makes.
struct CarriedRow {
  Index additions = 0;
  Vector carried;  // empty until then
};

}  // namespace

template <class T>
Matrix sparse_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  const Rows& rows = matrix.rows;
  const Centring& centring = matrix.centring;
  if (!matrix.transposed) {
    return combine<T>(rows, centring, vectors.rows(), BlockScores<T>(centring, vectors), team);
  }
  const Matrix combined = combine<T>(rows, centring, vectors.rows(), rows_of<T>(vectors), team);
  return scores_of<T>(rows, centring, combined, team);
}

template Matrix sparse_normal_product<float>(const Oriented&, const ConstMatrixRef&, Team&);
template Matrix sparse_normal_product<double>(const Oriented&, const ConstMatrixRef&, Team&);

Matrix sparse_combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients, Team& team) {
  Matrix result = uninitialised(coefficients.rows(), matrix.width());
  for (Index index = 0; index < ceil_div(coefficients.rows(), kLanes); ++index) {
    const auto [first, count] = piece(index, kLanes, coefficients.rows());
    const ConstMatrixRef group = coefficients.middleRows(first, count);
    result.middleRows(first, count) =
        matrix.transposed
            ? scores_of<double>(matrix.rows, matrix.centring, group, team)
            : combine<double>(matrix.rows, matrix.centring, count, rows_of<double>(group), team);
  }
  return result;
}

// Every thread reads all rows and adds to its own rows of the one matrix: with p threads, every
// p-th row is a band.
Matrix sparse_outer_products(const Rows& rows, const Centring& centring, Team& team) {
  Matrix lower = zeros(rows.cols(), rows.cols());
  const int parts = team.parts(50 * rows.cells() * rows.cells() / rows.n_rows());
  Sweep sweep = Sweep::sparse(rows, centring, parts);
  sweep.stretches = 1;
  sweep.bands = parts;
  Slots<SparseReader<double>> readers(parts);
  Slots<std::vector<CarriedRow>> bands(parts);
  sweep.run(team, [&](const Block& block) {
    SparseReader<double>& reader = readers.at(block.worker, rows, centring);
    std::vector<CarriedRow>& band = bands.at(block.band, ceil_div(rows.cols(), parts));
    const auto entries = reader.read(block.rows);
    std::vector<double> a;
    for (Index row = 0; row < entries.rows; ++row) {
      const Index first = entries.starts[row] - entries.starts[0];
      const std::int32_t* columns = entries.columns + first;
      a.resize(entries.starts[row + 1] - entries.starts[row]);
      for (std::size_t i = 0; i < a.size(); ++i) {
        const std::int32_t column = columns[i];
        a[i] = entries.values[first + i] * (reader.root_weights()[row] * centring.factor[column]);
        if (column % parts != block.band) continue;
        double* totals = lower.row(column).data();
        const double own = a[i];
        for (std::size_t j = 0; j <= i; ++j) totals[columns[j]] += own * a[j];
        CarriedRow& sum = band[column / parts];
        if (++sum.additions % kBlockDepth != 0) continue;
        if (sum.carried.size() == 0) sum.carried = Vector::Zero(column + 1);
        carry(totals, sum.carried.data(), column + 1);
      }
    }
  });
  for (Index i = 0; i < rows.cols(); ++i) {
    const Vector& carried = bands.at(i % parts)[i / parts].carried;
    lower.row(i).head(carried.size()) += carried.transpose();
  }
  return lower;
}

}  // namespace eigenpca
