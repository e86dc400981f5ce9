// Statistics of rows under a model, block by block and in float64; model.hpp has the formulas.
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include "base/tuning.hpp"
#include "input/checks.hpp"
#include "input/reader.hpp"
#include "model/checks.hpp"
#include "model/dense_scores.hpp"
#include "model/output.hpp"
#include "model/sparse_scores.hpp"
#include "passes/sweep.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

// A sparse row's Q is |a|^2 - |t|^2, unless that leaves less than this fraction of |a|^2.
constexpr double kLeastDifference = 1e-3;
// So is a dense row's, down to this fraction, if the components are this close to orthonormal.
constexpr double kLeastDenseDifference = 1e-2;
constexpr double kOrthonormalEnough = 1e-13;

// What is known of a block of rows.
struct Measured : Scored {
  Vector q;  // if it was asked for
};

enum class Need : std::uint8_t { scores, lengths, q, residuals, whitened_rows };

// Each returns false if what it made of the block is not finite.
struct Visitor {
  std::function<bool(Index stretch, Measured&)> block;
  // For the last two needs: cells of the residuals, or of V'(t / sqrt(v)), a band at a time.
  std::function<bool(Span rows, Span cols, const ConstMatrixRef& cells)> band;
};

// By V V' g - g, for a random g.
bool are_orthonormal_enough(const Matrix& components) {
  RandomStream random;
  const Vector g = random_matrix(components.rows(), 1, random);
  return (components * (components.transpose() * g) - g).cwiseAbs().maxCoeff() <=
         kOrthonormalEnough;
}

// Unless they are, Q is |a|^2 - |t|^2 + t'(V V' - I) t.
bool sparse_blocks(const ModelState& model, const Rows& rows, Need need, Team& team,
                   const Visitor& visit) {
  std::atomic<bool> finite = true;
  std::once_flag measured_once;
  Matrix defect;  // V V' - I, or empty if that is negligible
  const auto measure_defect = [&] {
    if (are_orthonormal_enough(model.components)) return;
    defect = -Matrix::Identity(model.n_components(), model.n_components());
    add_dots(lines_of<double>(model.components), model.components, defect);
  };
  score_sparse_rows<double>(model, rows, team, [&](Index stretch, Scored& scored) {
    Measured block{std::move(scored), {}};
    block.q = block.squared_lengths - block.scores.rowwise().squaredNorm();
    // The last term matters only where the first two cancel.
    if (need == Need::q && (2 * block.q.array() < block.squared_lengths.array()).any()) {
      std::call_once(measured_once, measure_defect);
      if (defect.size() > 0) {
        Matrix images = Matrix::Zero(block.rows.count, defect.rows());
        add_dots(lines_of<double>(block.scores), defect, images);
        block.q += images.cwiseProduct(block.scores).rowwise().sum();
      }
    }
    for (Index i = 0; need == Need::q && i < block.rows.count; ++i) {
      if (!(block.q[i] < kLeastDifference * block.squared_lengths[i])) continue;
      const Vector a = standardised_row(model, rows, block.rows.first + i);
      block.q[i] = (a - model.components.transpose() * (model.components * a)).squaredNorm();
    }
    if (!block.squared_lengths.allFinite() || !visit.block(stretch, block)) finite = false;
  });
  return finite;
}

// Where that fails, the residual is formed cell by cell, so Q is accurate however small it is
// beside the row.
bool dense_blocks(const ModelState& model, const Rows& rows, Need need, Team& team,
                  const Visitor& visit) {
  std::atomic<bool> finite = true;
  if (need == Need::scores) {
    score_dense_rows<double>(model, rows, true, team,
                             [&](const Block& block, Index, Matrix& scores) {
                               Measured measured{{block.rows, scores, {}}, {}};
                               if (!visit.block(block.stretch, measured)) finite = false;
                             });
    return finite;
  }
  const Index count = model.n_components();
  const Index width = std::min(model.cols(), tuning.band_cols);
  const Index bands = ceil_div(model.cols(), width);
  const Index block_rows = std::min<Index>(cached_rows<double>(width, 16), 64);
  const int workers = team.parts(4.0 * rows.n_rows() * model.cols() * (count + 16));
  const Oriented matrix{rows, model.centring};
  const bool may_subtract =
      need == Need::q && rows.n_rows() >= block_rows && are_orthonormal_enough(model.components);
  Slots<Reader<double>> readers(workers);
  Sweep::dense(matrix, block_rows, workers).run(team, [&](const Block& block) {
    Reader<double>& reader = readers.at(block.worker, matrix, block_rows, width);
    const auto components = [&](Span cols) {
      return model.components.middleCols(cols.first, cols.count);
    };
    const Vector zero = Vector::Zero(block.rows.count);
    Measured measured{{block.rows, Matrix::Zero(block.rows.count, count), zero}, zero};
    std::optional<StridedMap<double>> last;  // the band that was read last, and is still at hand
    for (Index band = 0; band < bands; ++band) {
      const Span cols = piece(band, width, model.cols());
      const auto& cells = last.emplace(reader.read_plain(block.rows, cols));
      add_dots(lines_of<double>(cells), components(cols), measured.scores,
               matrix.locate(block.next_rows, cols));
      measured.squared_lengths += cells.rowwise().squaredNorm();
    }
    bool is_finite = measured.squared_lengths.allFinite();
    if (may_subtract)
      measured.q = measured.squared_lengths - measured.scores.rowwise().squaredNorm();
    const bool has_q =
        may_subtract &&
        (measured.q.array() >= kLeastDenseDifference * measured.squared_lengths.array()).all();
    if (need != Need::lengths && !has_q) {
      measured.q.setZero();
      const bool whitens = need == Need::whitened_rows;
      const Vector factors = whitens ? model.whitening : Vector::Constant(count, -1);
      const auto coefficients =
          Plain<double>::of(factors.asDiagonal() * measured.scores.transpose());
      for (Index band = 0; band < bands; ++band) {
        const Span cols = piece(band, width, model.cols());
        StridedMap<double> cells = bands > 1 ? reader.read_plain(block.rows, cols) : last.value();
        if (whitens) cells.setZero();
        add_combinations(lines_of<double>(components(cols)), coefficients.map(), cells);
        measured.q += cells.rowwise().squaredNorm();
        if (visit.band) is_finite &= visit.band(block.rows, cols, cells);
      }
    }
    if (!is_finite || (visit.block && !visit.block(block.stretch, measured))) finite = false;
  });
  return finite;
}

// Throws if a row or a result is not finite.
void measure_rows(const ModelState& model, const Rows& given, Need need, Team& team,
                  const Visitor& visit) {
  with_columns(given, model.places, [&](const Rows& rows) {
    const bool from_entries = rows.is_sparse() && !visit.band;
    if (!(from_entries ? sparse_blocks : dense_blocks)(model, rows, need, team, visit)) {
      rows.refuse_non_finite();
      throw std::invalid_argument("the results are beyond float64's range");
    }
  });
  team.finish();
}

bool is_by_feature(Statistic statistic) {
  return statistic == Statistic::q_contributions || statistic == Statistic::t2_contributions;
}

}  // namespace

Index Model::width_of(Statistic statistic) const {
  if (statistic == Statistic::cos2) return n_components();
  if (statistic == Statistic::distances) return 3;
  return is_by_feature(statistic) ? n_features() : 1;
}

void Model::measure(Statistic statistic, const Input& X, const Output& out, int threads,
                    const Progress& progress) const {
  const ModelState& model = *state_;
  const Input input = X.as_rows_of(model.cols());
  check_features(input, model.cols());
  check_output(out.view(), input.rows(), width_of(statistic), input);
  Team team(thread_count(threads), &progress);
  const Rows rows(input, {}, team, model.naming());
  if (is_by_feature(statistic)) {
    const auto write = [&](Span own, Span cols, const ConstMatrixRef& cells) {
      return store(cells.cwiseAbs2(), out.view(), own.first, cols.first);
    };
    const Need need =
        statistic == Statistic::q_contributions ? Need::residuals : Need::whitened_rows;
    measure_rows(model, rows, need, team, {{}, write});
    return;
  }
  const auto write = [&](Index, Measured& block) {
    if (statistic == Statistic::q_residual) return store(block.q, out.view(), block.rows.first, 0);
    if (statistic != Statistic::cos2) {
      block.scores *= model.whitening.asDiagonal();
      return store(block.scores.rowwise().squaredNorm(), out.view(), block.rows.first, 0) &&
             (statistic == Statistic::hotelling_t2 ||
              (store(block.q, out.view(), block.rows.first, 1) &&
               store(block.squared_lengths, out.view(), block.rows.first, 2)));
    }
    const auto lengths = block.squared_lengths.array();
    const Vector inverse = (lengths > 0).select(lengths.rsqrt(), 0);
    return store((inverse.asDiagonal() * block.scores).cwiseAbs2().eval(), out.view(),
                 block.rows.first, 0);
  };
  const Need need = statistic == Statistic::hotelling_t2 ? Need::scores
                    : statistic == Statistic::cos2       ? Need::lengths
                                                         : Need::q;
  measure_rows(model, rows, need, team, {write, {}});
}

double Model::error_ratio(const Input& X, const Weights& weights, int threads,
                          const Progress& progress) const {
  const ModelState& model = *state_;
  const Input input = X.as_rows_of(model.cols());
  check_features(input, model.cols());
  Team team(thread_count(threads), &progress);
  const Naming naming = model.naming();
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
