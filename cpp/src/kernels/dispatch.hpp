// Picks the kernel set, once.
#pragma once

#include <type_traits>
#include <vector>

#include "kernels/kernels.hpp"

namespace eigenpca::kernels {

// A vector set is compiled in three parts: reals, and integers without and with dot products.
#define EIGENPCA_DECLARE_SET(name)  \
  KernelSet name##_kernels();       \
  IntegerKernels name##_integers(); \
  IntegerKernels name##_dot_integers();

inline KernelSet whole_set(const char* name, KernelSet reals, const IntegerKernels& integers) {
  reals.name = name;
  reals.integers = integers;
  return reals;
}

inline KernelSet with_rounded_triples(KernelSet set) {
  if (IntegerKernels& own = set.integers; own.product_by_triples != nullptr) {
    own.round = own.round_for_triples;
    own.product = own.product_by_triples;
  }
  return set;
}

// From the narrowest to the widest. A set comes a second time if its dot products run too.
std::vector<KernelSet> runnable_sets();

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
