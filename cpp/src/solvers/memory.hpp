// Refuses work that cannot fit, before any of it is allocated.
#pragma once

#include <string>

namespace eigenpca {

// Within the machine's physical memory and the process's limit on address space.
bool fits_in_memory(double bytes);

// Throws TooLarge: "<work> needs <bytes>, ...; <way_out>".
[[noreturn]] void refuse_size(double bytes, const std::string& work, const std::string& way_out);

}  // namespace eigenpca
