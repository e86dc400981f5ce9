// With B the rows less the part of the shift that is subtracted cell by cell, o the rest of it, F
// the factors and W the weights:   T = W (B F R' - 1 o' F R'),    R A'A = (T'B - (T'1) o') F.
#include "passes/probe.hpp"

#include <algorithm>

#include "base/tuning.hpp"
#include "input/line_reader.hpp"
#include "input/sparse_reader.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/products.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// What a cell and an entry cost, in flops of the product kernel.
constexpr double kProbeCellCost = 24;
constexpr double kProbeEntryCost = 60;
// The cells of a block, and of one that is first converted; and the terms of a sum in float32.
constexpr Index kBlockCells = Index{1} << 18;
constexpr Index kConvertedCells = Index{1} << 13;
constexpr Index kCoarseTerms = 128;

using Pair = Eigen::Vector2d;
// A pair for each column, side by side.
using Pairwise = Eigen::Matrix<double, kProbes, Eigen::Dynamic>;

// T'B and T'1, of one stretch.
template <class Totals>
struct ProbeSums {
  ProbeSums(Index probes, Index cols)
      : totals(Totals::Zero(probes, cols)), scores(Vector::Zero(probes)) {}

  void add(const ProbeSums& other) {
    totals += other.totals;
    scores += other.scores;
  }

  Totals totals;
  Vector scores;
};

int parts_for(const Rows& rows, double cell_cost, Team& team) {
  const double bytes = std::max(tuning.private_bytes, rows.cells());
  const double affordable = std::max(1.0, bytes / (8.0 * kProbes * rows.cols()));
  return static_cast<int>(std::min<double>(team.parts(cell_cost * rows.cells()), affordable));
}

template <class Totals>
Matrix finished(Slots<ProbeSums<Totals>>& slots, const Vector& offset, const Centring& centring) {
  const auto& sums = slots.merged([](auto& all, const auto& other) { all.add(other); });
  return (sums.totals - sums.scores.lazyProduct(offset.transpose())) * centring.factor.asDiagonal();
}

Matrix probe_sparse(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team) {
  const Pairwise vectors = probes * centring.factor.asDiagonal();
  const Vector offset = sparse_offset(centring);
  const Pair correction = vectors * offset;
  const int parts = parts_for(rows, kProbeEntryCost, team);
  Slots<SparseReader<double>> readers(parts);
  Slots<ProbeSums<Pairwise>> slots(parts);
  Sweep::sparse(rows, centring, parts).run(team, [&](const Block& block) {
    SparseReader<double>& reader = readers.at(block.worker, rows, centring);
    ProbeSums<Pairwise>& sums = slots.at(block.stretch, kProbes, rows.cols());
    const auto [starts, columns, values, count] = reader.read(block.rows);
    const double* const in = vectors.data();
    double* const out = sums.totals.data();
    Pair scores = Pair::Zero();
    for (Index row = 0; row < count; ++row) {
      const Index first = starts[row] - starts[0];
      const Index end = starts[row + 1] - starts[0];
      Pair score = -correction;
      for (Index e = first; e < end; ++e) score += values[e] * Pair::Map(in + kProbes * columns[e]);
      score *= reader.root_weights()[row] * reader.root_weights()[row];
      for (Index e = first; e < end; ++e)
        Pair::Map(out + kProbes * columns[e]) += values[e] * score;
      scores += score;
    }
    sums.scores += scores;
  });
  return finished(slots, offset, centring);
}

// Types of one or two bytes are converted to floats, a few rows at a time.
template <class T>
Matrix probe_dense(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team) {
  constexpr Index count = kernels::kProbesIn<T>;
  const Span cols{0, rows.cols()};
  const RowMatrix<T> vectors = (probes * centring.factor.asDiagonal()).template cast<T>();
  const SplitShift<T> shift(centring.shift);
  const Vector correction = vectors.template cast<double>() * shift.rest;
  const bool converts = is_short(rows.type());
  const auto rows_for = [&](Index cells) {
    return round_up(ceil_div(cells, cols.count), kernels::kRowMultiple);
  };
  const Index block_rows = std::is_same_v<T, float> ? kCoarseTerms : rows_for(kBlockCells);
  const Index group_rows = converts ? rows_for(kConvertedCells) : block_rows;
  const int parts = parts_for(rows, kProbeCellCost, team);
  Slots<ProbeSums<Matrix>> slots(parts);
  Slots<Plain<float>> buffers(parts);
  Sweep::dense({rows, centring}, block_rows, parts).run(team, [&](const Block& block) {
    ProbeSums<Matrix>& sums = slots.at(block.stretch, count, cols.count);
    Vector weights(rows.is_weighted() ? block.rows.count : 0);
    if (rows.is_weighted()) rows.weights(block.rows, weights.data());
    const Window window = rows.source().window(block.rows, cols);
    const DenseView& view = *window.cells.dense();
    // On this thread's stack, since every row adds to them.
    Eigen::Matrix<double, count, 1> scores = decltype(scores)::Zero();
    RowMatrix<T> recent = RowMatrix<T>::Zero(std::is_same_v<T, float> ? count : 0, cols.count);
    T* totals = recent.data();
    if constexpr (std::is_same_v<T, double>) totals = sums.totals.data();
    for (Index index = 0; index < ceil_div(block.rows.count, group_rows); ++index) {
      const Span own = piece(index, group_rows, block.rows.count);
      kernels::Lines<T> lines{
          address(view, own.first, 0),          view.type == Type::float32, own.count, cols.count,
          view.row_stride / size_of(view.type), shift.nearest.data()};
      if (converts) {
        const Plain<float>& buffer =
            buffers.at(block.worker, std::min(group_rows, rows.n_rows()), cols.count);
        for (Index i = 0; i < own.count; ++i)
          read_line(along_row(view, own.first + i, 0), cols.count, buffer.row(i));
        lines = lines_of<T>(buffer.corner(own.count, cols.count), lines.shift);
      }
      kernels::active<T>().probe({lines, vectors.data(), correction.data(),
                                  rows.is_weighted() ? &weights[own.first] : nullptr, totals,
                                  scores.data()});
    }
    if (recent.size() > 0) sums.totals += recent.template cast<double>();
    sums.scores += scores;
  });
  return finished(slots, shift.rest, centring);
}

// B is not scaled, and T'B must stay in range.
template <class T>
bool can_probe_in(const Rows& rows, const Centring& centring) {
  const bool has_kernel = rows.type() == Type::float32 || rows.type() == type_of<T>() ||
                          (is_exact_in_float(rows.type()) && rows.cols() <= kConvertedCells);
  return (rows.is_sparse() ? std::is_same_v<T, double> : has_kernel && are_plain_rows(rows)) &&
         are_tame<T>(centring.factor) &&
         are_tame<T>(Eigen::Vector2d(rows.least_weight(), rows.greatest_weight()));
}

}  // namespace

bool can_probe_coarsely(const Rows& rows, const Centring& centring) {
  return can_probe_in<float>(rows, centring);
}

Matrix probe_coarsely(const Rows& rows, const Centring& centring, const Matrix& probes,
                      Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::probe(rows, centring, probes, true);
  return probe_dense<float>(rows, centring, probes, team);
}

Matrix probe_rows(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::probe(rows, centring, probes, false);
  if (!can_probe_in<double>(rows, centring)) return scatter_product(rows, centring, probes, team);
  const auto probe_pair = rows.is_sparse() ? probe_sparse : probe_dense<double>;
  if (probes.rows() == kProbes) return probe_pair(rows, centring, probes, team);
  Matrix images(probes.rows(), probes.cols());
  for (Index index = 0; index < ceil_div(probes.rows(), kProbes); ++index) {
    const Span own = piece(index, kProbes, probes.rows());
    Matrix pair = Matrix::Zero(kProbes, probes.cols());
    pair.topRows(own.count) = probes.middleRows(own.first, own.count);
    images.middleRows(own.first, own.count) =
        probe_pair(rows, centring, pair, team).topRows(own.count);
  }
  return images;
}

}  // namespace eigenpca
