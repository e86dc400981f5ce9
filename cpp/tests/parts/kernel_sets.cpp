#include "kernel_sets.hpp"

#include "harness.hpp"
#include "platform/processor.hpp"

namespace eigenpca::kernels {

KernelSet emulated_avx2_kernels();
KernelSet emulated_avx512_kernels();
IntegerKernels emulated_avx2_integers();
IntegerKernels emulated_avx2_vnni_integers();
IntegerKernels emulated_avx512_integers();
IntegerKernels emulated_avx512_vnni_integers();

std::vector<std::pair<std::string, KernelSet>> vector_sets() {
  std::vector<std::pair<std::string, KernelSet>> sets;
  [[maybe_unused]] const auto add = [&](const std::string& name, KernelSet set,
                                        const IntegerKernels& integers) {
    set.integers = integers;
    sets.emplace_back(name, set);
  };
#ifdef EIGENPCA_X86_KERNELS
  const InstructionSets has = instruction_sets();
  if (has.avx2) add("avx2", avx2_kernels(), avx2_integers());
  if (has.avx2 && has.avx_vnni) add("avx2 with VNNI", avx2_kernels(), avx2_vnni_integers());
  if (has.avx512) add("avx512", avx512_kernels(), avx512_integers());
  if (has.avx512_vnni) add("avx512 with VNNI", avx512_kernels(), avx512_vnni_integers());
#endif
#ifdef EIGENPCA_EMULATED_KERNELS
  add("emulated avx2", emulated_avx2_kernels(), emulated_avx2_integers());
  add("emulated avx2 with VNNI", emulated_avx2_kernels(), emulated_avx2_vnni_integers());
  add("emulated avx512", emulated_avx512_kernels(), emulated_avx512_integers());
  add("emulated avx512 with VNNI", emulated_avx512_kernels(), emulated_avx512_vnni_integers());
#endif
  if (sets.empty()) test::skip("no vector set runs here, and SIMDe was not found");
  return sets;
}

TEST(kernels_that_this_processor_lacks_are_emulated) {
#ifndef EIGENPCA_EMULATED_KERNELS
  test::skip("SIMDe was not found");
#endif
  CHECK(vector_sets().back().first == "emulated avx512 with VNNI");
}

}  // namespace eigenpca::kernels
