// AVX-512's vectors. A count below the number of lanes touches only the first `count` cells.
#pragma once

#include <immintrin.h>

#include "kernels/kernels.hpp"

#define EIGENPCA_VECTOR_REGISTER "+v"

namespace eigenpca::kernels {
namespace {

constexpr int kRegisters = 32;
// 24 of the 32 registers hold the tile.
constexpr int kTileRows = 8;
constexpr int kPanelVectors = 3;
constexpr bool kMultipliesByLane = false;
constexpr bool kHasWinograd = true;
constexpr bool kPairsOutrunFloats = true;
constexpr Quads kQuads = kHasDotProducts ? Quads::bytes : Quads::nibbles;
constexpr bool kShiftsQuads = kHasDotProducts;

template <class T>
struct Simd;

inline __mmask16 first_lanes(Index count) { return static_cast<__mmask16>((1U << count) - 1); }

// On Zen 4 a broadcast from memory takes a turn of the arithmetic units, unless it is of integers.
// Compilers choose between the two as they like.
template <class Vector, class T>
Vector broadcast_bits(const T* p) {
#ifdef SIMDE_VERSION
  return *p - Vector{};
#else
  Vector all;
  if constexpr (sizeof(T) == 8) {
    asm("vpbroadcastq %1, %0" : "=v"(all) : "m"(*p));
  } else {
    asm("vpbroadcastd %1, %0" : "=v"(all) : "m"(*p));
  }
  return all;
#endif
}

template <>
struct Simd<double> {
  using Vector = __m512d;
  static constexpr Index lanes = 8;

  static Vector broadcast(double x) { return _mm512_set1_pd(x); }
  static Vector broadcast_from(const double* p) { return broadcast_bits<Vector>(p); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_pd(a, b, c); }
  static Vector larger_magnitude(Vector a, Vector b) { return _mm512_range_pd(a, b, 0b1011); }
  static double sum(Vector a) { return _mm512_reduce_add_pd(a); }
  static __m256d sums(Vector a, Vector b, Vector c, Vector d) {
    const auto pairwise = [](Vector x, Vector y) {
      const Vector both = _mm512_unpacklo_pd(x, y) + _mm512_unpackhi_pd(x, y);
      return _mm512_castpd512_pd256(both) + _mm512_extractf64x4_pd(both, 1);
    };
    const __m256d ab = pairwise(a, b), cd = pairwise(c, d);
    return _mm256_permute2f128_pd(ab, cd, 0x21) + _mm256_blend_pd(ab, cd, 0b1100);
  }

  static Vector load(const double* p, Index count = lanes) {
    return count >= lanes ? _mm512_loadu_pd(p) : _mm512_maskz_loadu_pd(first_lanes(count), p);
  }
  static Vector load(const float* p, Index count = lanes) {
    return _mm512_cvtps_pd(count >= lanes ? _mm256_loadu_ps(p)
                                          : _mm256_maskz_loadu_ps(first_lanes(count), p));
  }
  static Vector load(const Word* p) {
    return _mm512_cvtepi32_pd(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(p)));
  }
  static void store(double* p, Vector a, Index count = lanes) {
    count >= lanes ? _mm512_storeu_pd(p, a) : _mm512_mask_storeu_pd(p, first_lanes(count), a);
  }

  // a0 b0 a1 b1 ... from the first halves of a and b, and from the second.
  static Vector zip_low(Vector a, Vector b) {
    return _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), b);
  }
  static Vector zip_high(Vector a, Vector b) {
    return _mm512_permutex2var_pd(a, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), b);
  }
};

template <>
struct Simd<float> {
  using Vector = __m512;
  static constexpr Index lanes = 16;

  static Vector broadcast(float x) { return _mm512_set1_ps(x); }
  static Vector broadcast_from(const float* p) { return broadcast_bits<Vector>(p); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
  static float sum(Vector a) { return _mm512_reduce_add_ps(a); }
  static __m256d sums(Vector a, Vector b, Vector c, Vector d) {
    const auto pairwise = [](Vector x, Vector y) {
      const Vector both = _mm512_unpacklo_ps(x, y) + _mm512_unpackhi_ps(x, y);
      return _mm512_castps512_ps256(both) +
             _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(both), 1));
    };
    const __m256 ab = pairwise(a, b), cd = pairwise(c, d);
    const __m256 all = _mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xEE);
    return _mm256_cvtps_pd(_mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1));
  }

  static Vector load(const float* p, Index count = lanes) {
    return count >= lanes ? _mm512_loadu_ps(p) : _mm512_maskz_loadu_ps(first_lanes(count), p);
  }
  static Vector load(const double* p, Index count = lanes) {
    const __m512d high = count > 8 ? Simd<double>::load(p + 8, count - 8) : _mm512_setzero_pd();
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(Simd<double>::load(p, count))),
                              _mm512_cvtpd_ps(high), 1);
  }
  static Vector from_halves(const void* p) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(static_cast<const __m256i*>(p)));
  }
  static void store(float* p, Vector a, Index count = lanes) {
    count >= lanes ? _mm512_storeu_ps(p, a) : _mm512_mask_storeu_ps(p, first_lanes(count), a);
  }

  static Vector zip_low(Vector a, Vector b) {
    return _mm512_permutex2var_ps(
        a, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), b);
  }
  static Vector zip_high(Vector a, Vector b) {
    return _mm512_permutex2var_ps(
        a, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), b);
  }
};

template <>
struct Simd<Word> {
  using Vector = Word __attribute__((vector_size(64)));
  static constexpr Index lanes = 16;

  static Vector arranged_pairs(Vector a) { return a; }
  // To each word of c, the products of a's two halves with b's.
  static Vector add_pair_products(Vector a, Vector b, Vector c) {
#ifdef EIGENPCA_DOT_PRODUCTS
    return Vector(_mm512_dpwssd_epi32(__m512i(c), __m512i(a), __m512i(b)));
#else
    return c + Vector(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#endif
  }
  // The same for a's four signed bytes and b's unsigned ones. Without VNNI, each half of a word
  // keeps a 16-bit sum of its own.
  static Vector add_quad_products(Vector a, Vector b, Vector c) {
#ifdef EIGENPCA_DOT_PRODUCTS
    return Vector(_mm512_dpbusd_epi32(__m512i(c), __m512i(b), __m512i(a)));
#else
    return c + Vector(_mm512_maddubs_epi16(__m512i(a), __m512i(b)));
#endif
  }
};

}  // namespace
}  // namespace eigenpca::kernels
