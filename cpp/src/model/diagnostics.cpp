// Statistics of rows under a model, block by block and in float64; model.hpp has the formulas.
#include <atomic>
#include <functional>
#include <stdexcept>
#include <vector>

#include "linalg/threads.hpp"
#include "model/checks.hpp"
#include "model/output.hpp"
#include "model/sparse_scores.hpp"
#include "rows/reader.hpp"

namespace eigenpca {
namespace {

// A sparse row's Q is |a|^2 - |t|^2, unless that leaves less than this share of |a|^2.
constexpr double kLeastDifference = 1e-3;

// What is known of a block of rows. The residuals are there only if they were asked for.
struct Block : Scored {
  Matrix residuals;
  Vector q;
};

enum class Need : std::uint8_t { scores, q, residuals };

using Action = std::function<void(Index part, Block&)>;

void sparse_blocks(const ModelState& model, const Rows& rows, Need need, Team& team,
                   const Action& action) {
  score_sparse_rows(model, rows, team, [&](Index part, Scored& scored) {
    Block block{std::move(scored), {}, {}};
    block.q = block.squared_lengths - block.scores.rowwise().squaredNorm();
    for (Index i = 0; need == Need::q && i < block.rows.count; ++i) {
      if (!(block.q[i] < kLeastDifference * block.squared_lengths[i])) continue;
      const Vector a = standardised_row(model, rows.input(), block.rows.first + i);
      block.q[i] = (a - model.components.transpose() * (model.components * a)).squaredNorm();
    }
    action(part, block);
  });
}

// The residual is formed cell by cell, so Q is accurate however small it is beside the row.
void dense_blocks(const ModelState& model, const Rows& rows, Need need, Team& team,
                  const Action& action) {
  const Span cols{0, model.cols()};
  const Index block_rows = cached_rows<double>(cols.count, 16);
  const auto columns = Packed<double>::of_transposed(model.components);
  const auto components =
      need != Need::scores ? Packed<double>::of(model.components) : Packed<double>();
  const int parts = team.parts(4.0 * rows.count() * cols.count * (model.count() + 16));
  team.begin_pass(rows.count(), rows.count());
  team.for_each(parts, parts, [&](Index part, int) {
    Reader<double> reader({rows, model.frame}, block_rows, cols.count);
    Block block;
    const Span own = share(part, parts, rows.count());
    for (Index first = own.first; first < own.end(); first += block_rows) {
      block.rows = {first, std::min(block_rows, own.end() - first)};
      const auto packed = reader.read(block.rows, cols);
      resized(block.scores, block.rows.count, model.count()).setZero();
      run(product(packed, columns.at(), cols.count, block.scores));
      resized(block.residuals, block.rows.count, cols.count);
      unpack(packed, block.residuals);
      resized(block.squared_lengths, block.rows.count) = block.residuals.rowwise().squaredNorm();
      if (need != Need::scores) {
        run(product(Packed<double>::of(-block.scores).at(), components.at(), model.count(),
                    block.residuals));
        resized(block.q, block.rows.count) = block.residuals.rowwise().squaredNorm();
      }
      action(part, block);
      team.advance(block.rows.count);
    }
  });
}

// Calls the action for every block whose rows are finite, and throws if one's are not.
void for_each_block(const ModelState& model, const Rows& rows, Need need, Team& team,
                    const std::function<bool(Index part, Block&)>& action) {
  std::atomic<bool> finite = true;
  const auto checked = [&](Index part, Block& block) {
    if (!block.squared_lengths.allFinite() || !action(part, block)) finite = false;
  };
  const bool from_entries = rows.is_sparse() && need != Need::residuals;
  (from_entries ? sparse_blocks : dense_blocks)(model, rows, need, team, checked);
  if (!finite) {
    rows.refuse_non_finite();
    throw std::invalid_argument("the results are beyond float64's range");
  }
  team.finish();
}

Need need_for(Statistic statistic) {
  if (statistic == Statistic::q_residual) return Need::q;
  const bool per_feature =
      statistic == Statistic::q_contributions || statistic == Statistic::t2_contributions;
  return per_feature ? Need::residuals : Need::scores;
}

}  // namespace

Index Model::width_of(Statistic statistic) const {
  if (statistic == Statistic::cos2) return n_components();
  return need_for(statistic) == Need::residuals ? n_features() : 1;
}

void Model::measure(Statistic statistic, const Input& X, const Output& out, int threads,
                    const Progress& progress) const {
  const ModelState& model = *state_;
  const Input input = X.as_rows_of(model.cols());
  check_features(input, model.cols());
  check_output(out.view(), input.rows(), width_of(statistic), input);
  Team team(thread_count(threads), &progress);
  const Rows rows(input, {}, team, {"X", &model.origin.feature_names});
  const auto whitening = model.whitening.asDiagonal();
  const auto components = statistic == Statistic::t2_contributions
                              ? Packed<double>::of(model.components)
                              : Packed<double>();
  for_each_block(model, rows, need_for(statistic), team, [&](Index, Block& block) {
    const auto write = [&](const auto& values) {
      return store(values, out.view(), block.rows.first, 0);
    };
    if (statistic == Statistic::q_residual) return write(block.q);
    if (statistic == Statistic::cos2) {
      const auto lengths = block.squared_lengths.array();
      const Vector inverse = (lengths > 0).select(lengths.rsqrt(), 0);
      return write((inverse.asDiagonal() * block.scores).cwiseAbs2().eval());
    }
    block.scores *= whitening;
    if (statistic == Statistic::hotelling_t2) return write(block.scores.rowwise().squaredNorm());
    if (statistic == Statistic::t2_contributions) {
      block.residuals.setZero();
      run(product(Packed<double>::of(block.scores).at(), components.at(), model.count(),
                  block.residuals));
    }
    return write(block.residuals.cwiseAbs2());
  });
}

double Model::error_ratio(const Input& X, const Weights& weights, int threads,
                          const Progress& progress) const {
  const ModelState& model = *state_;
  const Input input = X.as_rows_of(model.cols());
  check_features(input, model.cols());
  Team team(thread_count(threads), &progress);
  const Naming naming{"X", &model.origin.feature_names};
  const Rows weighted(input, weights, team, naming);
  checked_divisor(weighted.count(), weighted.total_weight(), weighted.is_weighted(), 0);
  std::vector<Eigen::Vector2d> sums(team.size(), Eigen::Vector2d::Zero());
  for_each_block(
      model, Rows(input, {}, team, naming), Need::q, team, [&](Index part, Block& block) {
        Vector shares = Vector::Ones(block.rows.count);
        if (weighted.is_weighted()) weighted.root_weights(block.rows, shares.data());
        shares = shares.cwiseAbs2() / weighted.total_weight();
        sums[part] += Eigen::Vector2d(shares.dot(block.q), shares.dot(block.squared_lengths));
        return true;
      });
  for (std::size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  return sums[0][1] > 0 ? sums[0][0] / sums[0][1] : 0;
}

}  // namespace eigenpca
