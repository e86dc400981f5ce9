#include <algorithm>
#include <functional>
#include <numeric>

#include "linalg/decompositions.hpp"

namespace eigenpca {

void sort_pairs(Pairs& pairs) {
  const Vector& values = pairs.values;
  if (std::is_sorted(values.begin(), values.end(), std::greater<>())) return;
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, Index> order(values.size());
  auto& indices = order.indices();
  std::iota(indices.begin(), indices.end(), 0);
  std::stable_sort(indices.begin(), indices.end(),
                   [&](Index a, Index b) { return values[a] > values[b]; });
  pairs.values = order.transpose() * pairs.values;
  pairs.vectors = order.transpose() * pairs.vectors;
}

}  // namespace eigenpca
