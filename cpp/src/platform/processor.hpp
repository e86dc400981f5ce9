// What the processor can do, and how much of it this process may use.
#pragma once

namespace eigenpca {

struct InstructionSets {
  bool avx2 = false;  // with fused multiply-add and float16 conversion
  bool avx_vnni = false;
  bool avx512 = false;
  bool avx512_vnni = false;
};

InstructionSets instruction_sets();

// Within the CPU affinity, and a container's quota rounded up.
int usable_cores();

}  // namespace eigenpca
