// A row of a sparse scatter's lower triangle, which is added to entry by entry.
#pragma once

#include <cstdint>

#include "base/compensated.hpp"
#include "linalg/matrix.hpp"
#include "passes/packers.hpp"

namespace eigenpca {

// The running sums are carried off after as many additions as a dense block makes.
class CarriedRow {
 public:
  // Adds this row's part of a a', where `a` has its entries at rising places, and its last here.
  void add(const std::int32_t* places, const double* a, Index last, double* running) {
    const double own = a[last];
    for (Index e = 0; e <= last; ++e) running[places[e]] += own * a[e];
    if (++additions_ % kBlockDepth != 0) return;
    if (carried_.size() == 0) carried_ = Vector::Zero(places[last] + 1);
    carry(running, carried_.data(), carried_.size());
  }

  // Puts back what was carried off.
  void finish(double* running) const { Vector::Map(running, carried_.size()) += carried_; }

 private:
  Index additions_ = 0;
  Vector carried_;  // empty until it is needed
};

}  // namespace eigenpca
