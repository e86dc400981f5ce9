// Shuffling each column on its own keeps the columns' distributions and breaks every tie between
// them. A component counts while it and all before it beat their like in nearly all shuffles.
#include <cmath>
#include <stdexcept>

#include "api/working_copy.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "eigenpca/analysis.hpp"
#include "eigenpca/fit.hpp"
#include "platform/lapack_gate.hpp"
#include "platform/team.hpp"

namespace eigenpca {
namespace {

// Variances that agree this closely are a tie, which does not count as beaten.
constexpr double kTie = 1e-4;

// What moving one cell costs, in flops of the product kernel.
constexpr double kSwapCost = 100;

// Each column has a stream of its own, so the order does not depend on the threads.
void shuffle_columns(Eigen::MatrixXd& columns, RandomStream& seeds, int threads) {
  const std::uint64_t seed = seeds.bits();
  Team team(thread_count(threads));
  team.for_each(columns.cols(), team.parts(kSwapCost * columns.size()), [&](Index j, int) {
    RandomStream(seed).stir(static_cast<double>(j)).shuffle(columns.col(j).data(), columns.rows());
  });
}

}  // namespace

Index parallel_analysis(const Input& X, const ParallelAnalysisOptions& options) {
  if (!(options.alpha > 0 && options.alpha < 1)) {
    throw std::invalid_argument("alpha must be between 0 and 1, not " + shown(options.alpha));
  }
  // The data count as one of the shuffles: p = (1 + losses) / (1 + shuffles) must not exceed alpha.
  const double most_losses = std::floor(options.alpha * (options.n_shuffles + 1.0) + 1e-9) - 1;
  if (most_losses < 0) {
    throw std::invalid_argument("alpha=" + shown(options.alpha) + " needs n_shuffles of at least " +
                                shown(std::ceil(1 / options.alpha - 1 - 1e-9)));
  }
  Eigen::MatrixXd columns =
      WorkingCopy(X, options.scale, options.feature_names, "parallel_analysis").rows;
  Index done = 0;
  Options each =
      inner_options(options.scale, options.threads, options.progress, done, options.n_shuffles);
  Options named = each;
  named.feature_names = options.feature_names;
  const Model observed = fit(X, named);
  Index count = 0;
  while (count < observed.n_components() && !observed.is_null(count)) ++count;

  RandomStream random(options.seed);
  std::vector<Index> losses(count);
  for (; done < options.n_shuffles && count > 0; ++done) {
    shuffle_columns(columns, random, options.threads);
    each.n_components = count;
    const Model shuffled = fit(columns, each);
    for (Index i = count - 1; i >= 0; --i) {
      const bool beats =
          observed.explained_variance()[i] > (1 + kTie) * shuffled.explained_variance()[i];
      if (!beats && static_cast<double>(++losses[i]) > most_losses) count = i;
    }
  }
  if (options.progress) options.progress(options.n_shuffles, options.n_shuffles);
  return count;
}

}  // namespace eigenpca
