#include "kernels/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "platform/processor.hpp"

namespace eigenpca::kernels {

// The table of cmake/Kernels.cmake.
#define EIGENPCA_SET(name, features, dot_feature) EIGENPCA_DECLARE_SET(name)
#include "kernel_sets.inc"
#undef EIGENPCA_SET

std::vector<KernelSet> runnable_sets() {
  std::vector<KernelSet> sets{portable_kernels()};
#define EIGENPCA_SET(name, features, dot_feature)                                \
  if (processor_has(features)) {                                                 \
    sets.push_back(whole_set(#name, name##_kernels(), name##_integers()));       \
    if (processor_has(dot_feature))                                              \
      sets.push_back(whole_set(#name, name##_kernels(), name##_dot_integers())); \
  }
#include "kernel_sets.inc"
#undef EIGENPCA_SET
  return sets;
}

namespace {

KernelSet named_or_widest() {
  const std::vector<KernelSet> sets = runnable_sets();
  const char* forced = std::getenv("EIGENPCA_KERNELS");
  if (forced == nullptr || *forced == '\0') {
    // A set that is named keeps its rounding, which can thus be tested on any processor.
    KernelSet widest = sets.back();
    if (has_one_integer_multiplier()) widest.integers.rounding_pays = false;
    return widest;
  }
  for (auto set = sets.rbegin(); set != sets.rend(); ++set) {
    if (std::string(forced) == set->name) return *set;
  }
  std::string names = sets.front().name;
  for (std::size_t i = 1; i < sets.size(); ++i) {
    if (std::string(sets[i].name) != sets[i - 1].name) names += ", " + std::string(sets[i].name);
  }
  throw std::invalid_argument("EIGENPCA_KERNELS is \"" + std::string(forced) +
                              "\", but this processor runs only: " + names);
}

KernelSet choose() {
  KernelSet set = named_or_widest();
  if (has_separate_adders()) return with_rounded_triples(set);
  set.floats.balance = nullptr;
  set.doubles.balance = nullptr;
  return set;
}

}  // namespace

const KernelSet& active_set() {
  static const KernelSet set = choose();
  return set;
}

}  // namespace eigenpca::kernels
