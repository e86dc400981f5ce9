// Stands in for the compiler's header, so that every vector kernel can be tested on any processor.
// SIMDe has the instructions in portable code. Those that its version 0.7.4 lacks follow here.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#include <simde/x86/fma.h>

#include <cstdint>

using __mmask16 = std::uint16_t;

namespace emulated {

template <class Vector, class T>
Vector load(unsigned mask, const T* cells) {
  Vector vector{};
  for (unsigned i = 0; i < sizeof vector / sizeof(T); ++i) {
    if ((mask >> i & 1) != 0) vector[i] = cells[i];
  }
  return vector;
}

template <class Vector, class T>
void store(T* cells, unsigned mask, Vector vector) {
  for (unsigned i = 0; i < sizeof vector / sizeof(T); ++i) {
    if ((mask >> i & 1) != 0) cells[i] = vector[i];
  }
}

// AVX's masks are the sign bits of a vector. SIMDe's loads read the cells that are masked out too.
template <class Lane, class Mask>
unsigned bits_of(Mask mask) {
  Lane lanes[sizeof mask / sizeof(Lane)];
  __builtin_memcpy(lanes, &mask, sizeof mask);
  unsigned bits = 0;
  for (unsigned i = 0; i < sizeof mask / sizeof(Lane); ++i) bits |= (lanes[i] < 0 ? 1U : 0U) << i;
  return bits;
}

template <class Vector>
auto sum(Vector vector) {
  auto total = vector[0];
  for (unsigned i = 1; i < sizeof vector / sizeof total; ++i) total += vector[i];
  return total;
}

inline simde__m512 from_halves(simde__m256i halves) {
  const simde__m256 parts[2] = {simde_mm256_cvtph_ps(simde_mm256_castsi256_si128(halves)),
                                simde_mm256_cvtph_ps(simde_mm256_extracti128_si256(halves, 1))};
  simde__m512 floats;
  __builtin_memcpy(&floats, parts, sizeof floats);
  return floats;
}

using EightWords = std::int32_t __attribute__((vector_size(32)));

}  // namespace emulated

// NOLINTBEGIN(bugprone-reserved-identifier)
#undef _mm_maskload_ps
#define _mm_maskload_ps(p, mask) \
  emulated::load<simde__m128>(emulated::bits_of<std::int32_t>(mask), p)
#undef _mm256_maskload_ps
#define _mm256_maskload_ps(p, mask) \
  emulated::load<simde__m256>(emulated::bits_of<std::int32_t>(mask), p)
#undef _mm256_maskload_pd
#define _mm256_maskload_pd(p, mask) \
  emulated::load<simde__m256d>(emulated::bits_of<std::int64_t>(mask), p)
#undef _mm256_maskz_loadu_ps
#define _mm256_maskz_loadu_ps emulated::load<simde__m256>
#undef _mm512_maskz_loadu_ps
#define _mm512_maskz_loadu_ps emulated::load<simde__m512>
#undef _mm512_maskz_loadu_pd
#define _mm512_maskz_loadu_pd emulated::load<simde__m512d>
#undef _mm512_mask_storeu_ps
#define _mm512_mask_storeu_ps emulated::store
#undef _mm512_mask_storeu_pd
#define _mm512_mask_storeu_pd emulated::store
#undef _mm512_reduce_add_ps
#define _mm512_reduce_add_ps emulated::sum
#undef _mm512_reduce_add_pd
#define _mm512_reduce_add_pd emulated::sum
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps emulated::from_halves
#undef _mm512_cvtps_pd
#define _mm512_cvtps_pd(a) __builtin_convertvector(a, simde__m512d)
#undef _mm512_cvtpd_ps
#define _mm512_cvtpd_ps(a) __builtin_convertvector(a, simde__m256)
#undef _mm512_cvtepi32_pd
#define _mm512_cvtepi32_pd(a) __builtin_convertvector(emulated::EightWords(a), simde__m512d)
#undef _mm256_dpwssd_avx_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
// NOLINTEND(bugprone-reserved-identifier)
