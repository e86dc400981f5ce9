#include "platform/processor.hpp"

#include <algorithm>
#include <vector>

// MSVC builds no vector kernels, and defines neither of these.
#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace eigenpca {
namespace {

struct Feature {
  std::string_view name;
  bool is_present;
};

// __builtin_cpu_supports needs a runtime library that Clang for Windows does not link.
std::vector<Feature> features() {
#if defined(__x86_64__)
  unsigned int basic = 0, wide = 0, integer = 0, later = 0, saved = 0, unused = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &wide, &integer, &unused);
  __get_cpuid_count(7, 1, &later, &unused, &unused, &unused);
  // The system must also save the wider registers when it switches threads.
  if ((basic & bit_OSXSAVE) != 0) __asm__("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  const auto ymm = [&](unsigned int bit) { return bit != 0 && (saved & 0x06) == 0x06; };
  const auto zmm = [&](unsigned int bit) { return bit != 0 && (saved & 0xE6) == 0xE6; };
  return {{"avx2", ymm(wide & bit_AVX2)},
          {"fma", ymm(basic & bit_FMA)},
          {"f16c", ymm(basic & bit_F16C)},
          {"avxvnni", ymm(later & bit_AVXVNNI)},
          {"avx512f", zmm(wide & bit_AVX512F)},
          {"avx512bw", zmm(wide & bit_AVX512BW)},
          {"avx512dq", zmm(wide & bit_AVX512DQ)},
          {"avx512vl", zmm(wide & bit_AVX512VL)},
          {"avx512vnni", zmm(integer & bit_AVX512VNNI)}};
#elif defined(__aarch64__) && defined(__linux__)
  return {{"dotprod", (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0}};
#elif defined(__aarch64__) && defined(__APPLE__)
  return {{"dotprod", true}};
#else
  return {};
#endif
}

constexpr unsigned int kFamilyOfZen3 = 0x19;

// 0 for other makers. It is kept, since asking takes microseconds in a virtual machine.
unsigned int amd_family() {
#if defined(__x86_64__)
  static const unsigned int family = [] {
    unsigned int maker = 0, version = 0, unused = 0;
    __get_cpuid(0, &unused, &maker, &unused, &unused);
    __get_cpuid(1, &version, &unused, &unused, &unused);
    return maker == signature_AMD_ebx ? (version >> 8 & 0xF) + (version >> 20 & 0xFF) : 0;
  }();
  return family;
#else
  return 0;
#endif
}

}  // namespace

bool processor_has(std::string_view names) {
  const std::vector<Feature> known = features();
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    const auto is_it = [&](const Feature& one) { return one.name == name && one.is_present; };
    if (std::none_of(known.begin(), known.end(), is_it)) return false;
  }
  return true;
}

bool has_separate_adders() { return amd_family() >= kFamilyOfZen3; }

bool has_one_integer_multiplier() { return amd_family() > 0 && amd_family() < kFamilyOfZen3; }

}  // namespace eigenpca
