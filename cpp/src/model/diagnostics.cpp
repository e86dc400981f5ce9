// Statistics of rows under a model, block by block and in float64; model.hpp has the formulas.
#include <atomic>
#include <functional>
#include <stdexcept>
#include <vector>

#include "base/tuning.hpp"
#include "input/checks.hpp"
#include "input/reader.hpp"
#include "model/checks.hpp"
#include "model/output.hpp"
#include "model/sparse_scores.hpp"
#include "passes/sweep.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

// A sparse row's Q is |a|^2 - |t|^2, unless that leaves less than this fraction of |a|^2.
constexpr double kLeastDifference = 1e-3;
// Rows wider than a band are taken this many at a time, to repay packing the components anew.
constexpr Index kBandedRows = 128;

// What is known of a block of rows.
struct Measured : Scored {
  Vector q;  // if it was asked for
};

enum class Need : std::uint8_t { scores, q, residuals, whitened_rows };

// Each returns false if what it made of the block is not finite.
struct Visitor {
  std::function<bool(Index stretch, Measured&)> block;
  // For the last two needs: cells of the residuals, or of V'(t / sqrt(v)), a band at a time.
  std::function<bool(Span rows, Span cols, const Matrix& cells)> band;
};

// The components' columns in one band, packed for the products there and back. All threads share a
// model of one band. A wider one is packed as it is needed: few components would be padded to a
// whole panel, which for long rows takes more memory than the rows do.
class PackedBand {
 public:
  PackedBand(Index components, Index cols, bool both_ways)
      : there(cols, components),
        back(both_ways ? Packed<double>(components, cols) : Packed<double>()) {}

  void set(const ConstMatrixRef& components, bool going_back) {
    going_back ? back.set(components) : there.set_transposed(components);
  }

  Packed<double> there, back;
};

bool sparse_blocks(const ModelState& model, const Rows& rows, Need need, Team& team,
                   const Visitor& visit) {
  std::atomic<bool> finite = true;
  score_sparse_rows(model, rows, team, [&](Index stretch, Scored& scored) {
    Measured block{std::move(scored), {}};
    block.q = block.squared_lengths - block.scores.rowwise().squaredNorm();
    for (Index i = 0; need == Need::q && i < block.rows.count; ++i) {
      if (!(block.q[i] < kLeastDifference * block.squared_lengths[i])) continue;
      const Vector a = standardised_row(model, rows, block.rows.first + i);
      block.q[i] = (a - model.components.transpose() * (model.components * a)).squaredNorm();
    }
    if (!block.squared_lengths.allFinite() || !visit.block(stretch, block)) finite = false;
  });
  return finite;
}

// The residual is formed cell by cell, so Q is accurate however small it is beside the row.
bool dense_blocks(const ModelState& model, const Rows& rows, Need need, Team& team,
                  const Visitor& visit) {
  const Index count = model.n_components();
  const Index width = std::min(model.cols(), tuning.band_cols);
  const Index bands = ceil_div(model.cols(), width);
  const Index block_rows = bands > 1 ? kBandedRows : cached_rows<double>(width, 16);
  const int workers = team.parts(4.0 * rows.n_rows() * model.cols() * (count + 16));
  const bool goes_back = need != Need::scores;
  const Oriented matrix{rows, model.centring};
  Slots<PackedBand> packed_bands(workers);
  if (bands == 1) {
    packed_bands.at(0, count, width, goes_back).set(model.components, false);
    if (goes_back) packed_bands.at(0, count, width, goes_back).set(model.components, true);
  }
  Slots<Reader<double>> readers(workers);
  Slots<Matrix> buffers(workers);
  std::atomic<bool> finite = true;
  Sweep::dense(matrix, block_rows, workers).run(team, [&](const Block& block) {
    Reader<double>& reader = readers.at(block.worker, matrix, block_rows, width);
    Matrix& cells = buffers.at(block.worker);
    PackedBand& components = packed_bands.at(bands > 1 ? block.worker : 0, count, width, goes_back);
    const auto load = [&](Span cols, bool going_back) {
      if (bands > 1)
        components.set(model.components.middleCols(cols.first, cols.count), going_back);
      const auto packed = reader.read(block.rows, cols);
      unpack(packed, resized(cells, block.rows.count, cols.count));
      return packed;
    };
    const Vector zero = Vector::Zero(block.rows.count);
    Measured measured{{block.rows, Matrix::Zero(block.rows.count, count), zero}, zero};
    for (Index band = 0; band < bands; ++band) {
      const Span cols = piece(band, width, model.cols());
      run(product(load(cols, false), components.there.at(), cols.count, measured.scores));
      measured.squared_lengths += cells.rowwise().squaredNorm();
    }
    bool is_finite = measured.squared_lengths.allFinite();
    if (goes_back) {
      const bool whitens = need == Need::whitened_rows;
      const auto scores =
          Packed<double>::of(whitens ? Matrix(measured.scores * model.whitening.asDiagonal())
                                     : Matrix(-measured.scores));
      for (Index band = 0; band < bands; ++band) {
        const Span cols = piece(band, width, model.cols());
        if (bands > 1) load(cols, true);
        if (whitens) cells.setZero();
        run(product(scores.at(), components.back.at(), count, cells));
        measured.q += cells.rowwise().squaredNorm();
        if (visit.band) is_finite &= visit.band(block.rows, cols, cells);
      }
    }
    if (!is_finite || (visit.block && !visit.block(block.stretch, measured))) finite = false;
  });
  return finite;
}

// Throws if a row or a result is not finite.
void measure_rows(const ModelState& model, const Rows& rows, Need need, Team& team,
                  const Visitor& visit) {
  const bool from_entries = rows.is_sparse() && !visit.band;
  if (!(from_entries ? sparse_blocks : dense_blocks)(model, rows, need, team, visit)) {
    rows.refuse_non_finite();
    throw std::invalid_argument("the results are beyond float64's range");
  }
  team.finish();
}

bool is_by_feature(Statistic statistic) {
  return statistic == Statistic::q_contributions || statistic == Statistic::t2_contributions;
}

}  // namespace

Index Model::width_of(Statistic statistic) const {
  if (statistic == Statistic::cos2) return n_components();
  return is_by_feature(statistic) ? n_features() : 1;
}

void Model::measure(Statistic statistic, const Input& X, const Output& out, int threads,
                    const Progress& progress) const {
  const ModelState& model = *state_;
  const Input input = X.as_rows_of(model.cols());
  check_features(input, model.cols());
  check_output(out.view(), input.rows(), width_of(statistic), input);
  Team team(thread_count(threads), &progress);
  const Rows rows(input, {}, team, {"X", &model.origin.feature_names});
  if (is_by_feature(statistic)) {
    const auto write = [&](Span own, Span cols, const Matrix& cells) {
      return store(cells.cwiseAbs2(), out.view(), own.first, cols.first);
    };
    const Need need =
        statistic == Statistic::q_contributions ? Need::residuals : Need::whitened_rows;
    measure_rows(model, rows, need, team, {{}, write});
    return;
  }
  const auto write = [&](Index, Measured& block) {
    if (statistic == Statistic::q_residual) return store(block.q, out.view(), block.rows.first, 0);
    if (statistic == Statistic::hotelling_t2) {
      block.scores *= model.whitening.asDiagonal();
      return store(block.scores.rowwise().squaredNorm(), out.view(), block.rows.first, 0);
    }
    const auto lengths = block.squared_lengths.array();
    const Vector inverse = (lengths > 0).select(lengths.rsqrt(), 0);
    return store((inverse.asDiagonal() * block.scores).cwiseAbs2().eval(), out.view(),
                 block.rows.first, 0);
  };
  measure_rows(model, rows, statistic == Statistic::q_residual ? Need::q : Need::scores, team,
               {write, {}});
}

double Model::error_ratio(const Input& X, const Weights& weights, int threads,
                          const Progress& progress) const {
  const ModelState& model = *state_;
  const Input input = X.as_rows_of(model.cols());
  check_features(input, model.cols());
  Team team(thread_count(threads), &progress);
  const Naming naming{"X", &model.origin.feature_names};
  const Rows weighted(input, weights, team, naming);
  checked_divisor(weighted.n_rows(), weighted.total_weight(), weighted.is_weighted(), 0);
  std::vector<Eigen::Vector2d> sums(team.size(), Eigen::Vector2d::Zero());
  const auto add = [&](Index stretch, Measured& block) {
    Vector weights = Vector::Ones(block.rows.count);
    if (weighted.is_weighted()) weighted.root_weights(block.rows, weights.data());
    weights = weights.cwiseAbs2() / weighted.total_weight();
    sums[stretch] += Eigen::Vector2d(weights.dot(block.q), weights.dot(block.squared_lengths));
    return true;
  };
  measure_rows(model, Rows(input, {}, team, naming), Need::q, team, {add, {}});
  for (std::size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  return sums[0][1] > 0 ? sums[0][0] / sums[0][1] : 0;
}

}  // namespace eigenpca
