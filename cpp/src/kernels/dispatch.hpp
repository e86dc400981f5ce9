// Picks the kernel set, once.
#pragma once

#include <type_traits>

#include "kernels/kernels.hpp"

namespace eigenpca::kernels {

// The widest set that this processor runs, or the one that EIGENPCA_KERNELS names.
const KernelSet& active_set();

template <class T>
const auto& active() {
  if constexpr (std::is_same_v<T, float>) {
    return active_set().floats;
  } else if constexpr (std::is_same_v<T, double>) {
    return active_set().doubles;
  } else {
    return active_set().bytes;
  }
}

}  // namespace eigenpca::kernels
