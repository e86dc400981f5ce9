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
  } else {
    return active_set().doubles;
  }
}

inline bool has_integer_kernels() { return active_set().integers.product != nullptr; }

// Words have the floats' panels.
template <class T>
Index panel_width() {
  return sizeof(T) == sizeof(float) ? active<float>().panel_width : active<double>().panel_width;
}

}  // namespace eigenpca::kernels
