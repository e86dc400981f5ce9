#include "rows/sparse_products.hpp"

#include <algorithm>
#include <vector>

#include "linalg/aligned.hpp"
#include "rows/sparse_reader.hpp"

namespace eigenpca {
namespace {

constexpr Index kLanes = kernels::kSparseWidthMultiple;
// What one entry costs, in floating-point operations of the dense kernels.
constexpr double kEntryCost = 100;
// Float32 totals move to float64 after this many entries for each column.
constexpr Index kEntriesPerFlush = 48;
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
class Multiplier {
 public:
  Multiplier(const Frame& frame, const ConstMatrixRef& vectors) : columns_(vectors.cols()) {
    auto columns = columns_.map().leftCols(vectors.rows());
    columns = (frame.factor.asDiagonal() * vectors.transpose()).template cast<T>();
    const Vector offset = sparse_offset(frame);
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

// The first `count` rows of Y'A, where make_scores gives Y block by block.
template <class T, class MakeScores>
Matrix combine(const Rows& rows, const Frame& frame, Index count, const MakeScores& make_scores,
               Team& team) {
  const Index cols = rows.cols();
  const double room = std::max(kPrivateTotalsBytes, 12 * rows.cells());
  const int parts = std::min(team.parts(kEntryCost * rows.cells()),
                             1 + static_cast<int>(std::min(1e3, room / (12.0 * kLanes * cols))));
  std::vector<Scores<double>> totals(parts);
  std::vector<Sums> score_sums(parts, Sums::Zero());
  team.begin_pass(rows.count(), rows.count());
  team.for_each(parts, parts, [&](Index part, int) {
    SparseReader<T> reader(rows, frame);
    const Lines<T> recent(cols);
    totals[part].setZero(cols, kLanes);
    Index entries = 0;
    Scores<T> scores;
    reader.for_each_block(sparse_share(rows, part, parts), team, [&](Span own, const auto& block) {
      resized(scores, own.count, kLanes);
      make_scores(own, block, reader.root_weights(), scores);
      scores = reader.root_weights().template cast<T>().asDiagonal() * scores;
      score_sums[part] += scores.template cast<double>().colwise().sum();
      kernels::active<T>().sparse_transposed_times(block, scores.data(), kLanes, recent.data());
      entries += block.starts[block.rows] - block.starts[0];
      if (entries < kEntriesPerFlush * cols) return;
      totals[part] += recent.map().template cast<double>();
      recent.map().setZero();
      entries = 0;
    });
    totals[part] += recent.map().template cast<double>();
  });
  for (int part = 1; part < parts; ++part) score_sums[0] += score_sums[part];
  const Vector offset = sparse_offset(frame);
  Matrix result = uninitialised(count, cols);
  team.for_each(parts, parts, [&](Index part, int) {
    const Span own = share(part, parts, cols);
    for (Index j = own.first; j < own.end(); ++j) {
      Sums sum = -offset[j] * score_sums[0];
      for (const Scores<double>& total : totals) sum += total.row(j);
      result.col(j) = frame.factor[j] * sum.head(count).transpose();
    }
  });
  return result;
}

// Q A', which has a column for each row of X.
template <class T>
Matrix scores_of(const Rows& rows, const Frame& frame, const ConstMatrixRef& vectors, Team& team) {
  const Multiplier<T> multiply(frame, vectors);
  Matrix result(vectors.rows(), rows.count());
  const int parts = team.parts(kEntryCost * rows.cells());
  team.begin_pass(rows.count(), rows.count());
  team.for_each(parts, parts, [&](Index part, int) {
    SparseReader<T> reader(rows, frame);
    Scores<T> scores;
    reader.for_each_block(sparse_share(rows, part, parts), team, [&](Span own, const auto& block) {
      resized(scores, own.count, kLanes);
      multiply(own, block, reader.root_weights(), scores);
      result.middleCols(own.first, own.count) =
          scores.leftCols(vectors.rows()).transpose().template cast<double>();
    });
  });
  return result;
}

}  // namespace

template <class T>
Matrix sparse_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  const Rows& rows = matrix.rows;
  const Frame& frame = matrix.frame;
  if (!matrix.transposed) {
    return combine<T>(rows, frame, vectors.rows(), Multiplier<T>(frame, vectors), team);
  }
  const Matrix combined = combine<T>(rows, frame, vectors.rows(), rows_of<T>(vectors), team);
  return scores_of<T>(rows, frame, combined, team);
}

template Matrix sparse_normal_product<float>(const Oriented&, const ConstMatrixRef&, Team&);
template Matrix sparse_normal_product<double>(const Oriented&, const ConstMatrixRef&, Team&);

Matrix sparse_combine_rows(const Rows& rows, const Frame& frame, const ConstMatrixRef& coefficients,
                           Team& team) {
  Matrix result = uninitialised(coefficients.rows(), rows.cols());
  for (Index index = 0; index < ceil_div(coefficients.rows(), kLanes); ++index) {
    const auto [first, count] = piece(index, kLanes, coefficients.rows());
    const ConstMatrixRef group = coefficients.middleRows(first, count);
    result.middleRows(first, count) =
        combine<double>(rows, frame, count, rows_of<double>(group), team);
  }
  return result;
}

// Every thread reads all rows and adds to its own rows of the one matrix.
Matrix sparse_outer_products(const Rows& rows, const Frame& frame, Team& team) {
  Matrix lower = zeros(rows.cols(), rows.cols());
  const int parts = team.parts(50 * rows.cells() * rows.cells() / rows.count());
  team.begin_pass(rows.count(), rows.count() * parts);
  team.for_each(parts, parts, [&](Index part, int) {
    SparseReader<double> reader(rows, frame);
    std::vector<double> a;
    reader.for_each_block({0, rows.count()}, team, [&](Span, const auto& block) {
      for (Index row = 0; row < block.rows; ++row) {
        const Index first = block.starts[row] - block.starts[0];
        const std::int32_t* columns = block.columns + first;
        a.resize(block.starts[row + 1] - block.starts[row]);
        for (std::size_t i = 0; i < a.size(); ++i) {
          a[i] = block.values[first + i] * (reader.root_weights()[row] * frame.factor[columns[i]]);
          if (columns[i] % parts != part) continue;
          double* totals = lower.row(columns[i]).data();
          const double own = a[i];
          for (std::size_t j = 0; j <= i; ++j) totals[columns[j]] += own * a[j];
        }
      }
    });
  });
  return lower;
}

}  // namespace eigenpca
