#include "model/gaps.hpp"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "base/contract.hpp"
#include "model/checks.hpp"
#include "model/output.hpp"
#include "passes/sweep.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

// The subtraction from I magnifies the error of the components by one over the system's least
// eigenvalue. That may be no less than these, for a model of float64 rows and of shorter floats.
constexpr double kLeastEigenvalue = 1e-4;
constexpr double kLeastCoarseEigenvalue = 1e-2;
constexpr Index kFilledBlockCells = Index{1} << 14;
// Rows with the same gaps are solved for this many at a time.
constexpr Index kSolvedAtOnce = 256;
// Of one cell, in flops of the product kernel.
constexpr double kCellCost = 100;

using Indices = std::vector<Index>;

// The rows of one stretch that have gaps.
struct Holed {
  Indices rows;
  std::vector<double> scores;          // V a, for each of them
  std::map<Indices, Indices> by_gaps;  // the gaps' columns, and where in `rows` those with them are
};

class Filler {
 public:
  Filler(const ModelState& model, Index count, double noise, const Rows& rows,
         const OutputView& out)
      : model_(model),
        rows_(rows),
        out_(out),
        noise_(std::max(noise, kContractFloor * kContractFloor * model.variance[0])),
        count_((model.variance.head(count).array() > noise_).count()),
        roots_((1 - noise_ / model.variance.head(count_).array()).sqrt()),
        least_eigenvalue_(rtol_for(model.origin.epsilon) > rtol_for(0) ? kLeastCoarseEigenvalue
                                                                       : kLeastEigenvalue) {}

  // Copies the block to the output, and notes its rows that have gaps.
  void scan(Span block, Matrix& buffer, Holed& holed) const {
    resized(buffer, block.count, model_.cols());
    Index count = 0;
    Indices gaps;
    for (Index row = block.first; row < block.end(); ++row) {
      auto cells = buffer.row(count);
      rows_.read_row(row, {0, cells.size()}, cells.data());
      if (store(cells, out_, row, 0)) continue;
      standardise(row, cells.data(), gaps);
      if (gaps.empty()) continue;
      holed.by_gaps[gaps].push_back(static_cast<Index>(holed.rows.size()));
      holed.rows.push_back(row);
      ++count;
    }
    if (count == 0 || count_ == 0) return;
    holed.scores.resize(holed.rows.size() * count_);
    Eigen::Map<Matrix> scores(&holed.scores[(holed.rows.size() - count) * count_], count, count_);
    add_dots(lines_of<double>(buffer.topRows(count)), model_.components.topRows(count_), scores);
  }

  void fill(const Indices& gaps, const Indices& members, const Holed& holed) const {
    const auto size = static_cast<Index>(gaps.size());
    const Matrix at_gaps = model_.components(Eigen::seqN(0, count_), gaps);
    const Matrix b = roots_.asDiagonal() * at_gaps;
    const bool by_gaps = size < count_;
    Eigen::MatrixXd system =
        Eigen::MatrixXd::Identity(std::min(size, count_), std::min(size, count_));
    by_gaps ? system.noalias() -= b.transpose() * b : system.noalias() -= b * b.transpose();
    const Eigen::LLT<Eigen::MatrixXd> factor(system);
    if (!is_well_conditioned(factor)) return fill_by_least_squares(gaps, members, holed, at_gaps);

    const Eigen::Map<const Matrix> all_scores(holed.scores.data(),
                                              static_cast<Index>(holed.rows.size()), count_);
    for (Index index = 0; index < ceil_div(static_cast<Index>(members.size()), kSolvedAtOnce);
         ++index) {
      const Span own = piece(index, kSolvedAtOnce, static_cast<Index>(members.size()));
      Eigen::MatrixXd known(count_, own.count);  // U a
      for (Index i = 0; i < own.count; ++i)
        known.col(i) = all_scores.row(members[own.first + i]).transpose().cwiseProduct(roots_);
      const Eigen::MatrixXd expected = by_gaps ? factor.solve(b.transpose() * known).eval()
                                               : (b.transpose() * factor.solve(known)).eval();
      for (Index i = 0; i < own.count; ++i)
        write(holed.rows[members[own.first + i]], gaps, &expected(0, i));
    }
  }

 private:
  // From the row's cells to a, with the columns of its gaps.
  void standardise(Index row, double* cells, Indices& gaps) const {
    Vector remainders(is_exact_in_double(rows_.type()) ? 0 : model_.cols());
    if (remainders.size() > 0)
      rows_.read_row(row, {0, model_.cols()}, remainders.data(), Part::remainder);
    const double largest = out_.type == Type::float32 ? std::numeric_limits<float>::max()
                                                      : std::numeric_limits<double>::max();
    gaps.clear();
    for (Index j = 0; j < model_.cols(); ++j) {
      if (model_.feature_weights[j] == 0) {
        cells[j] = 0;
      } else if (std::abs(cells[j]) <= largest) {
        cells[j] = ((cells[j] - model_.mean[j]) + (remainders.size() > 0 ? remainders[j] : 0)) *
                   model_.centring.factor[j];
      } else if (std::isnan(cells[j])) {
        gaps.push_back(j);
        cells[j] = 0;
      } else {
        if (std::isinf(cells[j])) rows_.refuse_cell(row, j, cells[j]);
        refuse_results(out_);
      }
    }
  }

  // The least eigenvalue is at least noise / v1, and at least one over any norm of the inverse.
  bool is_well_conditioned(const Eigen::LLT<Eigen::MatrixXd>& factor) const {
    if (factor.info() != Eigen::Success) return false;
    if (noise_ >= least_eigenvalue_ * model_.variance[0]) return true;
    const Eigen::MatrixXd inverse =
        factor.solve(Eigen::MatrixXd::Identity(factor.rows(), factor.rows()));
    return inverse.cwiseAbs().colwise().sum().maxCoeff() * least_eigenvalue_ <= 1;
  }

  // Where the known cells hardly show some component. The gaps are V'z at them, for the z that
  // makes
  //   |a - V'z|^2 over the known cells  +  sum z^2 noise / (v - noise)
  // least. QR finds it without the subtraction.
  void fill_by_least_squares(const Indices& gaps, const Indices& members, const Holed& holed,
                             const Matrix& at_gaps) const {
    const Index cols = model_.cols();
    Eigen::MatrixXd system = Eigen::MatrixXd::Zero(cols + count_, count_);
    system.topRows(cols) = model_.components.topRows(count_).transpose();
    for (const Index j : gaps) system.row(j).setZero();
    system.bottomRows(count_).diagonal() =
        (noise_ / (model_.variance.head(count_).array() - noise_)).sqrt();
    const Eigen::HouseholderQR<Eigen::MatrixXd> factor(system);
    Vector known = Vector::Zero(cols + count_);
    Indices same_gaps;
    for (const Index member : members) {
      const Index row = holed.rows[member];
      rows_.read_row(row, {0, cols}, known.data());
      standardise(row, known.data(), same_gaps);
      const Vector expected = at_gaps.transpose() * factor.solve(known);
      write(row, gaps, expected.data());
    }
  }

  // A constant column has no part in a component that varies, whatever rounding left there.
  void write(Index row, const Indices& gaps, const double* expected) const {
    for (const Index j : gaps) {
      const double cell =
          model_.mean[j] + (model_.feature_variance[j] > 0 ? model_.scale[j] * *expected : 0);
      if (!store_cell(cell, out_, row, j)) refuse_results(out_);
      ++expected;
    }
  }

  const ModelState& model_;
  const Rows& rows_;
  const OutputView& out_;
  double noise_;
  Index count_;
  Vector roots_;
  double least_eigenvalue_;
};

}  // namespace

void fill_gaps(const ModelState& model, Index count, double noise, const Rows& rows,
               const OutputView& out, Team& team) {
  const Filler filler(model, count, noise, rows, out);
  const int parts = team.parts(kCellCost * rows.n_rows() * (rows.cols() + count * count));
  Slots<Matrix> buffers(parts);
  std::vector<Holed> stretches(parts);
  Sweep::dense({rows, model.centring},
               round_up(ceil_div(kFilledBlockCells, rows.cols()), kernels::kRowMultiple), parts)
      .run(team, [&](const Block& block) {
        filler.scan(block.rows, buffers.at(block.worker), stretches[block.stretch]);
      });
  team.for_each(parts, parts, [&](Index part, int) {
    for (const auto& [gaps, members] : stretches[part].by_gaps) {
      filler.fill(gaps, members, stretches[part]);
      team.advance();
    }
  });
}

double noise_after(const ModelState& model, Index count) {
  const double discarded = model.discarded ? model.discarded->sums()[0] * model.total_variance
                                           : model.total_variance - model.variance.sum();
  const double left =
      std::max(discarded, 0.0) + model.variance.tail(model.n_components() - count).sum();
  return left / std::max<Index>((model.feature_variance.array() > 0).count() - count, 1);
}

// Where no direction is left, the last component stands for the noise, and the covariance is then
// the model's own.
void Model::impute(const Input& X, const Output& filled, int threads,
                   const Progress& progress) const {
  const ModelState& model = *state_;
  const Input input = X.as_rows_of(model.cols());
  const OutputView out = as_rows_like(filled.view(), X, input);
  check_features(input, model.cols());
  check_output(out, input.rows(), model.cols(), input);
  const Index varying = (model.feature_variance.array() > 0).count();
  const Index rank = std::find(model.null.begin(), model.null.end(), true) - model.null.begin();
  const Index count = std::max<Index>(std::min(rank, varying - 1), 0);

  Team team(thread_count(threads), &progress);
  fill_gaps(model, count, noise_after(model, count), Rows(input, {}, team, model.naming()), out,
            team);
  team.finish();
}

}  // namespace eigenpca
