// With B the rows less the part of the shift that is subtracted cell by cell, o the rest of it, F
// the factors and W the weights:   T = W (B F R' - 1 o' F R'),    R A'A = (T'B - (T'1) o') F.
#include "passes/probe.hpp"

#include <algorithm>

#include "base/tuning.hpp"
#include "input/sparse_reader.hpp"
#include "passes/products.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// With factors and weights within this of 1, T'B stays in range though B is not scaled.
constexpr double kSafeFactor = 1e60;
// What a cell and an entry cost, in flops of the product kernel.
constexpr double kDenseCellCost = 24;
constexpr double kSparseEntryCost = 60;
constexpr Index kBlockCells = Index{1} << 18;

using Pair = Eigen::Vector2d;
// A pair for each column, side by side.
using Pairwise = Eigen::Matrix<double, kProbes, Eigen::Dynamic>;

// T'B and T'1, of one stretch.
template <class Totals>
struct ProbeSums {
  explicit ProbeSums(Index cols) : totals(Totals::Zero(kProbes, cols)) {}

  void add(const ProbeSums& other) {
    totals += other.totals;
    scores += other.scores;
  }

  Totals totals;
  Pair scores = Pair::Zero();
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
  const int parts = parts_for(rows, kSparseEntryCost, team);
  Slots<SparseReader<double>> readers(parts);
  Slots<ProbeSums<Pairwise>> slots(parts);
  Sweep::sparse(rows, centring, parts).run(team, [&](const Block& block) {
    SparseReader<double>& reader = readers.at(block.worker, rows, centring);
    ProbeSums<Pairwise>& sums = slots.at(block.stretch, rows.cols());
    const auto [starts, columns, values, count] = reader.read(block.rows);
    const double* const in = vectors.data();
    double* const out = sums.totals.data();
    for (Index row = 0; row < count; ++row) {
      const Index first = starts[row] - starts[0];
      const Index end = starts[row + 1] - starts[0];
      Pair score = -correction;
      for (Index e = first; e < end; ++e) score += values[e] * Pair::Map(in + kProbes * columns[e]);
      score *= reader.root_weights()[row] * reader.root_weights()[row];
      for (Index e = first; e < end; ++e)
        Pair::Map(out + kProbes * columns[e]) += values[e] * score;
      sums.scores += score;
    }
  });
  return finished(slots, offset, centring);
}

Matrix probe_floats(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team) {
  const Span cols{0, rows.cols()};
  const Matrix vectors = probes * centring.factor.asDiagonal();
  const Vector offset = centring.shift.middle + centring.shift.low;
  const Pair correction = vectors * offset;
  const int parts = parts_for(rows, kDenseCellCost, team);
  Slots<ProbeSums<Matrix>> slots(parts);
  const Index block_rows = round_up(ceil_div(kBlockCells, cols.count), kernels::kRowMultiple);
  Sweep::dense({rows, centring}, block_rows, parts).run(team, [&](const Block& block) {
    ProbeSums<Matrix>& sums = slots.at(block.stretch, cols.count);
    Vector weights(rows.is_weighted() ? block.rows.count : 0);
    if (rows.is_weighted()) rows.root_weights(block.rows, weights.data());
    weights = weights.cwiseAbs2();
    const Window window = rows.source().window(block.rows, cols);
    const DenseView& view = *window.cells.dense();
    Pair scores = Pair::Zero();  // on this thread's stack, since every row adds to it
    kernels::active_set().probe({view.data, view.type == Type::float32, block.rows.count,
                                 cols.count, view.row_stride / size_of(view.type),
                                 centring.shift.high.data(), vectors.data(), correction.data(),
                                 rows.is_weighted() ? weights.data() : nullptr, sums.totals.data(),
                                 scores.data()});
    sums.scores += scores;
  });
  return finished(slots, offset, centring);
}

bool are_plain_floats(const Rows& rows) {
  if (rows.type() != Type::float32 && rows.type() != Type::float64) return false;
  const Window window = rows.source().window({0, 1}, {0, rows.cols()});
  const DenseView& view = *window.cells.dense();
  return is_plain(view) && view.col_stride == size_of(view.type);
}

}  // namespace

Matrix probe_rows(const Rows& rows, const Centring& centring, const Matrix& probes, Team& team) {
  const bool is_tame = std::max(centring.factor.maxCoeff(), rows.greatest_weight()) < kSafeFactor &&
                       std::min(centring.factor.minCoeff(), rows.least_weight()) > 1 / kSafeFactor;
  if (!is_tame || !(rows.is_sparse() || are_plain_floats(rows)))
    return scatter_product(rows, centring, probes, team);
  const auto probe_pair = rows.is_sparse() ? probe_sparse : probe_floats;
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
