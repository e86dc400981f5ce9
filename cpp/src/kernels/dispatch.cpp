#include "kernels/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "platform/processor.hpp"

namespace eigenpca::kernels {
namespace {

// From the narrowest to the widest.
std::vector<KernelSet> runnable_sets() {
  std::vector<KernelSet> sets{portable_kernels()};
#ifdef EIGENPCA_X86_KERNELS
  const InstructionSets has = instruction_sets();
  if (has.avx2) {
    sets.emplace_back(avx2_kernels()).integers =
        has.avx_vnni ? avx2_vnni_integers() : avx2_integers();
  }
  if (has.avx512) {
    sets.emplace_back(avx512_kernels()).integers =
        has.avx512_vnni ? avx512_vnni_integers() : avx512_integers();
  }
#endif
  return sets;
}

KernelSet choose() {
  const std::vector<KernelSet> sets = runnable_sets();
  const char* forced = std::getenv("EIGENPCA_KERNELS");
  if (forced == nullptr || *forced == '\0') return sets.back();
  std::string names;
  for (const KernelSet& set : sets) {
    if (std::string(forced) == set.name) return set;
    names += (names.empty() ? "" : ", ") + std::string(set.name);
  }
  throw std::invalid_argument("EIGENPCA_KERNELS is \"" + std::string(forced) +
                              "\", but this processor runs only: " + names);
}

}  // namespace

const KernelSet& active_set() {
  static const KernelSet set = choose();
  return set;
}

}  // namespace eigenpca::kernels
