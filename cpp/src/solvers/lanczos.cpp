#include "solvers/lanczos.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "linalg/basis.hpp"
#include "solvers/memory.hpp"

namespace eigenpca {
namespace {

// Errors may take this much of a pair's room; the residual needs the rest.
constexpr double kErrorShare = 0.8;
// In roundoffs of the largest value: the error of the orthogonalisation and of T's eigenvalues.
constexpr double kOwnError = 16;
// Convergence speeds up as pairs are found, so it beats Chebyshev's bound by about this factor.
constexpr double kSuperlinear = 1.8;
// Until a pair has converged the forecast is unsure, and must be within this share of the budget.
constexpr double kSureGain = 0.7;
// LAPACK's threads would spin on into the next steps, which only a long look repays.
constexpr Index kLargestSerialLook = 900;
constexpr double kCheapLook = 0.15;
// A run without a budget ends here.
constexpr Index kMostSteps = 20000;

// Two ranks that fall on one Ritz value have a gap that is not resolved, and is taken to be this.
constexpr double kLeastGap = 0.005;

// Chebyshev's bound on what one step takes off the logarithm of a residual, given the relative gap
// to the value one block further down.
double gain_for(double gap) { return gap > 0 ? std::min(std::acosh(1 + 2 * gap), 2.5) : 1; }

// What a look at T found.
struct Look {
  Index count = 0;  // of the pairs wanted; 0 if that is not known yet
  Index good = 0;
  double excess = 0;  // the worst residual over what it may be
  double error_share = 0;
  bool too_inexact = false;
};

class Run {
 public:
  Run(const Operator& matrix, const Goal& goal, Index block, Team& team)
      : matrix_(matrix),
        goal_(goal),
        team_(team),
        cost_{matrix.cost.size, block, matrix.cost.per_vector},
        basis_(matrix.cost.size, team),
        locked_(goal.locked != nullptr ? goal.locked->rows() : 0),
        coupled_from_(locked_) {
    plan_for(goal.expected_count);
    if (goal.locked != nullptr) basis_.append(*goal.locked);
    next_ = basis_.random_block(std::min(block, unused()));
  }

  Ritz to_the_end() {
    double spent = 0;
    Index wait = steps_to_first_look();
    for (Index steps = 1; steps <= kMostSteps; ++steps) {
      if (!step()) return {Ending::too_inexact, {}, 0, 0};
      const double step_cost = cost::lanczos_step(cost_, size());
      spent += step_cost;
      const bool full = size() + next_.rows() > capacity_ || next_.rows() == 0;
      if (--wait > 0 && !full) continue;

      const int threads = size() > kLargestSerialLook ? team_.size() : 1;
      const SymmetricEigen eigen(t_.topLeftCorner(size(), size()), threads);
      const Look earlier = look_;
      look(eigen);
      if (look_.too_inexact) return {Ending::too_inexact, {}, 0, look_.good};
      if (look_.count > 0 && look_.excess <= 1) return result(eigen);
      if (next_.rows() == 0) break;

      const double ahead = steps_ahead(eigen, earlier, steps - last_look_);
      const double look_cost = cost::eigenpairs(size(), look_.count);
      last_look_ = steps;
      spent += look_cost;
      const double worth_going_on = (look_.good > 0 ? 1 : kSureGain) * goal_.budget;
      if (spent > goal_.budget || ahead * step_cost + look_cost > worth_going_on) break;
      // Stopping short costs another look, and overshooting costs steps.
      const double worth = look_cost / step_cost;
      const double hoped = worth > 1 ? ahead + 0.5 : 0.7 * ahead;
      wait = static_cast<Index>(std::min(hoped, 2 + 1.0 * size() / cost_.block));
      if (size() + next_.rows() > capacity_) restart(eigen);
    }
    return {Ending::too_slow, {}, 0, look_.good};
  }

 private:
  Index size() const { return basis_.size() - locked_; }
  Index unused() const { return basis_.length() - basis_.size(); }

  void plan_for(Index count) {
    const Index capacity =
        std::min(cost::lanczos_capacity(cost_, count), basis_.length() - locked_);
    if (capacity <= capacity_) return;
    if (const double bytes = cost::lanczos_bytes(cost_, count, 0); !fits_in_memory(bytes)) {
      refuse_size(bytes, "finding " + std::to_string(count) + " or more components",
                  "ask for fewer, or for less of the variance");
    }
    capacity_ = capacity;
    basis_.reserve(locked_ + capacity + kernels::kRowMultiple);
    t_.conservativeResize(capacity, capacity);
  }

  // Early where a look is cheap beside the steps before it, to notice an easy or a flat spectrum.
  Index steps_to_first_look() const {
    const Index count = goal_.expected_count;
    const Index early = count + 2 * cost_.block;
    const double steps = cost::lanczos_step(cost_, early) * early / cost_.block;
    const bool is_cheap = cost::eigenpairs(early, count) < kCheapLook * steps;
    return ceil_div(is_cheap ? early : 5 * count / 2 + 6 * cost_.block, cost_.block);
  }

  // False if the products overflowed.
  bool step() {
    team_.advance();
    const Index first = basis_.size();
    const Index block = next_.rows();
    basis_.append(next_);
    left_over_ = matrix_.times(next_);
    if (!std::isfinite(left_over_.sum())) return false;
    const Matrix coupled = basis_.remove_span(left_over_, coupled_from_);
    Vector lengths = left_over_.rowwise().norm();
    Matrix row = basis_.remove_span(left_over_);
    row.rightCols(coupled.cols()) += coupled;
    t_.block(first - locked_, 0, block, size()) = row.rightCols(size());

    const auto diagonal = row.rightCols(block);
    const auto uncoupled = row.middleCols(locked_, coupled_from_ - locked_);
    const double stray =
        uncoupled.squaredNorm() + (diagonal - diagonal.transpose()).squaredNorm() / 2;
    noise_ = std::max(noise_, std::sqrt(stray / (uncoupled.size() + diagonal.size())));
    coupled_from_ = first;

    if (unused() >= block) {
      next_ = left_over_;
      // Deflation needs orthogonality to the last bit, so no shrinkage is safe for it.
      if (goal_.locked != nullptr) lengths.setConstant(HUGE_VAL);
      basis_.finish_orthonormalising(next_, std::move(lengths));
    } else {
      next_ = unused() > 0 ? basis_.random_block(unused()) : Matrix();
    }
    return true;
  }

  void look(const SymmetricEigen& eigen) {
    const Vector& values = eigen.values();
    look_ = {goal_.count(values)};
    if (look_.count == 0) return;
    vectors_ = eigen.vectors(look_.count);
    const Vector residuals =
        multiply(vectors_.rightCols(left_over_.rows()), left_over_, team_).rowwise().norm();
    const double largest = std::max(values[0], 0.0);
    // Entries of size `noise` make an m x m matrix of norm 2 sqrt(m) noise, and vectors of length
    // sqrt(size) noise. The first moves the values; the second adds to the residuals.
    const double known = matrix_.error + matrix_.cell_error * std::sqrt(largest) +
                         kOwnError * kRoundoff<double> * largest;
    const double in_values = 2 * noise_ * std::sqrt(1.0 * size());
    const double in_residuals = noise_ * std::sqrt(1.0 * basis_.length());
    for (Index i = 0; i < look_.count; ++i) {
      const double room = goal_.room(values[i], largest);
      const double fall = largest > 0 ? std::sqrt(std::max(values[i], 0.0) / largest) : 0;
      const double error =
          goal_.locked != nullptr ? 0 : known + std::max(in_values, fall * in_residuals);
      const double residual = next_.rows() > 0 ? residuals[i] : 0;
      // Only the first pair still open is judged: those after it may yet grow far larger.
      look_.too_inexact |= look_.good == i && residual + error > room &&
                           error > kErrorShare * goal_.room(values[i] + residual, largest);
      if (residual + error <= room) {
        if (look_.good == i) ++look_.good;
        if (room > 0) look_.error_share = std::max(look_.error_share, (residual + error) / room);
      } else {
        const double left = std::max(room - error, (1 - kErrorShare) * room);
        look_.excess = std::max({look_.excess, 1.01, std::min(residual / left, 1e16)});
      }
    }
  }

  // Early Ritz values lie far apart however dense the spectrum is. But each stands for as many true
  // values as its vector's weight in the random first block says, which gives their real spacing.
  double gap_from_density(const SymmetricEigen& eigen) const {
    const Index reach = 2 * look_.count + cost_.block;
    const Matrix vectors = eigen.vectors(std::min(reach, size()));
    const double per_weight = static_cast<double>(basis_.length() - locked_) / cost_.block;
    const auto value_at = [&](Index rank) {
      Index i = 0;
      for (double seen = 0; i + 1 < vectors.rows(); ++i) {
        seen += per_weight * vectors.row(i).head(cost_.block).squaredNorm();
        if (seen >= rank) break;
      }
      return eigen.values()[i];
    };
    const double fall = value_at(look_.count) / value_at(reach);
    return std::max(std::pow(fall, 1.0 * cost_.block / (reach - look_.count)) - 1, kLeastGap);
  }

  // A forecast of the steps still needed. Also makes room if more pairs are wanted than planned.
  double steps_ahead(const SymmetricEigen& eigen, const Look& earlier, Index steps_since) {
    const Vector& values = eigen.values();
    const auto block = static_cast<double>(cost_.block);
    if (look_.count == 0) {
      // The first quarter of the values is about right, and no later one is larger.
      const Index sound = size() / 4;
      const double missing = goal_.wanted_sum - values.head(sound).sum();
      const double least = values[sound] > 0 ? sound + std::max(missing, 0.0) / values[sound] : 0;
      const double count = std::min(least, static_cast<double>(basis_.length()));
      plan_for(std::max(static_cast<Index>(count), 3 * size() / 4));
      return std::max(2.0, (2.6 * count - size()) / block);
    }
    plan_for(look_.count);
    const double wanted = values[look_.count - 1];
    const double beyond = values[std::min(look_.count - 1 + cost_.block, size() - 1)];
    double gain = kSuperlinear * gain_for((wanted - beyond) / (beyond - values[size() - 1]));
    if (last_look_ == 0 && 2 * look_.good < look_.count) {
      gain = std::min(gain, gain_for(gap_from_density(eigen)));
    }
    if (earlier.count > 0 && look_.good > 0) {
      gain = std::max(gain, std::log(earlier.excess / look_.excess) / steps_since);
    }
    return std::log(look_.excess) / gain;
  }

  // Keeps the best Ritz vectors. T is then diagonal, and the next block is coupled to all of them.
  void restart(const SymmetricEigen& eigen) {
    const Index wanted = std::max(look_.count, goal_.expected_count);
    const Index keep = std::min(wanted + (size() - wanted) / 3, capacity_ - next_.rows());
    const Matrix kept = basis_.combine(eigen.vectors(keep), locked_);
    basis_.shrink(locked_);
    basis_.append(kept);
    t_.topLeftCorner(keep, keep) = eigen.values().head(keep).asDiagonal();
    coupled_from_ = locked_;
  }

  Ritz result(const SymmetricEigen& eigen) const {
    Pairs pairs{eigen.values().head(look_.count).cwiseMax(0), basis_.combine(vectors_, locked_)};
    return {Ending::converged, std::move(pairs), look_.error_share, look_.count};
  }

  const Operator& matrix_;
  const Goal& goal_;
  Team& team_;
  cost::Multiplier cost_;
  Basis basis_;
  Index locked_;
  Index coupled_from_;  // the first vector that the next block's product has a real part along
  Index capacity_ = 0;
  Matrix t_;  // lower triangle
  Matrix left_over_;
  Matrix next_;
  Matrix vectors_;
  double noise_ = 0;  // the root mean square of the entries of T that should be 0
  Look look_;
  Index last_look_ = 0;
};

// A block of b vectors finds at most b copies of a value. If it found that many, above the last
// value wanted, there may be more.
bool may_miss_copies(const Vector& values, const Goal& goal, Index block) {
  const Index count = values.size();
  for (Index i = 0; i + block < count; ++i) {
    const double room = goal.room(values[i], values[0]);
    if (values[i] - values[i + block - 1] <= 4 * room && values[i] - values[count - 1] > room) {
      return true;
    }
  }
  return false;
}

}  // namespace

Goal goal_for(const Request& request, double trace, double budget) {
  return {[=](const Vector& values) { return request.count_among(values, trace); },
          [=](double value, double largest) { return request.room(value, largest); },
          cost::first_count(request), request.count ? 0 : request.share * trace, budget};
}

Ritz lanczos(const Operator& matrix, const Goal& goal, Team& team) {
  for (Index block = matrix.cost.block;;) {
    Ritz ritz = Run(matrix, goal, block, team).to_the_end();
    const Vector& values = ritz.pairs.values;
    if (ritz.ending != Ending::converged || !may_miss_copies(values, goal, block)) return ritz;
    block = std::min(4 * block, round_up(values.size(), kernels::kRowMultiple));
  }
}

}  // namespace eigenpca
