// All eigenvalues of a tridiagonal T. The signs of the leading minors of T - xI count those below x
// (Givens, 1954), so bisection can isolate each, and Newton's method then finds it. That is more
// arithmetic than QR iteration, but it has no division, and all values go side by side.
#include <algorithm>
#include <cmath>
#include <vector>

#include "linalg/tridiagonal.hpp"

namespace eigenpca {
namespace {

// In roundoffs of T's norm: how finely values near 0 are found, and the least that an entry beside
// the diagonal is taken to be, so that no two minors in a row are 0.
constexpr double kFinestRoundoffs = 0.02;
constexpr double kLeastBesideRoundoffs = 0.002;
// What a value costs for each row of T, in flops of the product kernel.
constexpr double kRowCost = 120;

// Holds the values from the first-th up to the end-th, counted from the least.
struct Bracket {
  double low, high;
  Index first, end;
  double shift = low + (high - low) / 2;  // to be tried next
  // As they were when it first held one value. All others lie outside these.
  double outer_low = low, outer_high = high;
  double last_step = HUGE_VAL;
};

class Search {
 public:
  Search(const Tridiagonal& t, double norm)
      : t_(t),
        couplings_(Vector::Zero(t.size())),
        finest_(kFinestRoundoffs * kRoundoff<double> * norm) {
    const double least = kLeastBesideRoundoffs * kRoundoff<double> * norm;
    couplings_.tail(t.size() - 1) =
        -t.beside.head(t.size() - 1).cwiseAbs2().cwiseMax(least * least);
  }

  // Each value is reached by the same brackets, whichever others are wanted.
  void find(const Bracket& all, Span wanted, Vector& values) const {
    std::vector<Bracket> open{all}, next;
    open.reserve(wanted.count);
    next.reserve(wanted.count);
    const Index space = round_up(wanted.count, kernels::kShiftMultiple);
    Vector shifts = Vector::Zero(space), steps(space);
    std::vector<std::int64_t> below(space);
    const auto settle = [&](const Bracket& own, double value) {
      for (Index i = std::max(own.first, wanted.first); i < std::min(own.end, wanted.end()); ++i)
        values[i] = value;
    };
    const auto keep = [&](const Bracket& own) {
      if (std::max(own.first, wanted.first) >= std::min(own.end, wanted.end())) return;
      if (own.high - own.low > tolerance(own.shift)) return next.push_back(own);
      settle(own, own.low <= 0 && 0 <= own.high ? 0 : own.shift);
    };
    for (; !open.empty(); open.swap(next), next.clear()) {
      const auto count = static_cast<Index>(open.size());
      for (Index i = 0; i < count; ++i) shifts[i] = open[i].shift;
      kernels::active_set().characteristic({t_.diagonal.data(), couplings_.data(), t_.size(),
                                            shifts.data(), count, below.data(), steps.data()});
      for (Index i = 0; i < count; ++i) {
        Bracket& own = open[i];
        const Index cut = std::clamp<Index>(below[i], own.first, own.end);
        if (own.end - own.first > 1) {
          keep({own.low, own.shift, own.first, cut});
          keep({own.shift, own.high, cut, own.end});
        } else if (narrow(own, cut == own.end, steps[i])) {
          settle(own, own.shift);
        } else {
          keep(own);
        }
      }
    }
  }

 private:
  // Wider than the gap between two doubles, so that a bracket past it has a middle.
  double tolerance(double value) const { return 2 * kRoundoff<double> * std::abs(value) + finest_; }

  // For a bracket of one value: takes Newton's step if that makes headway, and else halves it. True
  // if the step ends on the value. Its error is under its square times twice the sum of
  // 1 / |shift - value| over the other values, once its own size times that sum is under a half.
  bool narrow(Bracket& own, bool is_below_shift, double step) const {
    const double distance = std::min(own.shift - own.outer_low, own.outer_high - own.shift);
    const double size = std::abs(step);
    const double pull = 2 * size * t_.size();
    const double target = own.shift + step;
    (is_below_shift ? own.high : own.low) = own.shift;
    if (pull < distance && pull * size < distance * tolerance(target) / 4) {
      own.shift = std::clamp(target, own.low, own.high);
      return true;
    }
    const bool makes_headway = own.low < target && target < own.high && size < own.last_step / 2;
    own.shift = makes_headway ? target : own.low + (own.high - own.low) / 2;
    own.last_step = makes_headway ? size : HUGE_VAL;
    return false;
  }

  const Tridiagonal& t_;
  Vector couplings_;
  double finest_;
};

}  // namespace

Vector all_values(const Tridiagonal& t, Team& team) {
  const Index size = t.size();
  Vector radii = t.beside.cwiseAbs();  // Gershgorin's
  radii.tail(size - 1) += t.beside.head(size - 1).cwiseAbs();
  const double low = (t.diagonal - radii).minCoeff(), high = (t.diagonal + radii).maxCoeff();
  const double norm = std::max(-low, high);
  if (low == high) return t.diagonal;

  const Search search(t, norm);
  const double margin = 8 * kRoundoff<double> * norm;
  Vector values(size);
  const int parts = team.parts(kRowCost * size * size);
  team.for_each(parts, parts, [&](Index part, int) {
    if (const Span wanted = stretch(part, parts, size); wanted.count > 0)
      search.find({low - margin, high + margin, 0, size}, wanted, values);
  });
  return values.reverse();
}

}  // namespace eigenpca
