#include "kernel_sets.hpp"

#include "harness.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::kernels {

#define EIGENPCA_SET(name) EIGENPCA_DECLARE_SET(name)
#include "emulated_sets.inc"
#undef EIGENPCA_SET

std::vector<std::pair<std::string, KernelSet>> vector_sets() {
  std::vector<KernelSet> all = runnable_sets();
#define EIGENPCA_SET(name)                                              \
  all.push_back(whole_set(#name, name##_kernels(), name##_integers())); \
  all.push_back(whole_set(#name, name##_kernels(), name##_dot_integers()));
#include "emulated_sets.inc"
#undef EIGENPCA_SET
  std::vector<std::pair<std::string, KernelSet>> sets;
  for (std::size_t i = 1; i < all.size(); ++i) {
    const std::string name = all[i].name;
    sets.emplace_back(name == all[i - 1].name ? name + " with dot products" : name, all[i]);
  }
  if (sets.empty()) test::skip("no vector set runs here, and SIMDe was not found");
  return sets;
}

TEST(kernels_that_this_processor_lacks_are_emulated) {
  if (vector_sets().size() < runnable_sets().size()) test::skip("SIMDe was not found");
  CHECK(vector_sets().back().first == "emulated_neon with dot products");
}

}  // namespace eigenpca::kernels
