#include "model/packed_components.hpp"

#include "base/tuning.hpp"

namespace eigenpca {
namespace {

// Winograd's product is off by a roundoff of a row's whole length, even where R gives its largest
// cells no weight. So it takes only rows up to this many deviations of the last component long, and
// only models whose typical row is under this share of that.
constexpr double kLongestBalanced = 1000;
constexpr double kTypicalBalanced = 0.25;

// With features that are the columns of R, the factors are applied while packing.
template <class T>
PackedComponents<T> packed_components(const ModelState& model, bool recovers) {
  using Row = Eigen::Matrix<T, 1, Eigen::Dynamic>;
  const Index count = model.n_components(), stride = model.cols();
  PackedComponents<T> right{recovers ? Packed<T>(count, stride) : Packed<T>(stride, count), {}};
  const Packed<T>& cells = right.cells;
  const Row factor = (recovers ? model.scale : model.to_scores).cast<T>();
  const Row zero = Row::Zero(factor.size());
  const auto pack = [&] {
    kernels::active<T>().pack({model.components.data(), false, cells.rows(), cells.cols(),
                               recovers ? stride : 1, recovers ? 1 : stride, true, zero.data(),
                               zero.data(), factor.data(), nullptr, cells.at(),
                               kernels::panel_width<T>()});
  };
  pack();
  if (!suits_balancing(model)) return right;
  Balance<T> balance;
  balance.take_each(cells.at(), cells.rows(), cells.cols());
  if (balance.steps().allFinite()) {
    right.balance = std::move(balance);
  } else {
    pack();
  }
  return right;
}

}  // namespace

double longest_balanced(const ModelState& model) {
  return kLongestBalanced * std::sqrt(model.variance.minCoeff());
}

bool suits_balancing(const ModelState& model) {
  return Balance<float>::pays(model.n_components()) && model.cols() <= tuning.band_cols &&
         std::sqrt(model.total_variance) < kTypicalBalanced * longest_balanced(model);
}

template <class T>
const PackedComponents<T>& components_for(const ModelState& model, bool recovers,
                                          PackedComponents<T>& own) {
  if (model.is_huge()) return own = packed_components<T>(model, recovers);
  KeptComponents<T>& kept =
      std::get<std::array<KeptComponents<T>, 2>>(model.packed)[recovers ? 1 : 0];
  std::call_once(kept.once, [&] { kept.components = packed_components<T>(model, recovers); });
  return kept.components;
}

template const PackedComponents<float>& components_for(const ModelState&, bool,
                                                       PackedComponents<float>&);
template const PackedComponents<double>& components_for(const ModelState&, bool,
                                                        PackedComponents<double>&);

}  // namespace eigenpca
