// AVX2's vectors. A count below the number of lanes touches only the first `count` cells.
#pragma once

#include <immintrin.h>

#include "kernels/kernels.hpp"

#define EIGENPCA_VECTOR_REGISTER "+v"

namespace eigenpca::kernels {
namespace {

constexpr int kRegisters = 16;
// 12 of the 16 registers hold the tile.
constexpr int kTileRows = 4;
constexpr int kPanelVectors = 3;
constexpr bool kMultipliesByLane = false;
constexpr bool kHasWinograd = false;
constexpr bool kPairsOutrunFloats = true;
constexpr Quads kQuads = kHasDotProducts ? Quads::bytes : Quads::nibbles;
constexpr bool kShiftsQuads = kHasDotProducts;

template <class T>
struct Simd;

inline __m256i first_doubles(Index count) {
  return _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3));
}

inline __m256i first_floats(Index count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

template <>
struct Simd<double> {
  using Vector = __m256d;
  static constexpr Index lanes = 4;

  static Vector broadcast(double x) { return _mm256_set1_pd(x); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_pd(a, b, c); }
  static Vector larger_magnitude(Vector magnitude, Vector b) {
    return _mm256_max_pd(_mm256_andnot_pd(broadcast(-0.0), b), magnitude);
  }
  static double sum(Vector a) { return (a[0] + a[2]) + (a[1] + a[3]); }
  static __m256d sums(Vector a, Vector b, Vector c, Vector d) {
    const Vector ab = _mm256_hadd_pd(a, b), cd = _mm256_hadd_pd(c, d);
    return _mm256_permute2f128_pd(ab, cd, 0x21) + _mm256_blend_pd(ab, cd, 0b1100);
  }

  static Vector load(const double* p, Index count = lanes) {
    return count >= lanes ? _mm256_loadu_pd(p) : _mm256_maskload_pd(p, first_doubles(count));
  }
  static Vector load(const float* p, Index count = lanes) {
    return _mm256_cvtps_pd(count >= lanes
                               ? _mm_loadu_ps(p)
                               : _mm_maskload_ps(p, _mm256_castsi256_si128(first_floats(count))));
  }
  static Vector load(const Word* p) {
    return _mm256_cvtepi32_pd(_mm_loadu_si128(reinterpret_cast<const __m128i*>(p)));
  }
  static void store(double* p, Vector a, Index count = lanes) {
    count >= lanes ? _mm256_storeu_pd(p, a) : _mm256_maskstore_pd(p, first_doubles(count), a);
  }

  // a0 b0 a1 b1 from the first halves of a and b, and from the second.
  static Vector zip_low(Vector a, Vector b) {
    return _mm256_permute2f128_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b), 0x20);
  }
  static Vector zip_high(Vector a, Vector b) {
    return _mm256_permute2f128_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b), 0x31);
  }
};

template <>
struct Simd<float> {
  using Vector = __m256;
  static constexpr Index lanes = 8;

  static Vector broadcast(float x) { return _mm256_set1_ps(x); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
  static float sum(Vector a) {
    const __m128 half = _mm256_castps256_ps128(a) + _mm256_extractf128_ps(a, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
  }
  static __m256d sums(Vector a, Vector b, Vector c, Vector d) {
    const Vector ab = _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b);
    const Vector cd = _mm256_unpacklo_ps(c, d) + _mm256_unpackhi_ps(c, d);
    const Vector all = _mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xEE);
    return _mm256_cvtps_pd(_mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1));
  }

  static Vector load(const float* p, Index count = lanes) {
    return count >= lanes ? _mm256_loadu_ps(p) : _mm256_maskload_ps(p, first_floats(count));
  }
  static Vector load(const double* p, Index count = lanes) {
    const __m256d high = count > 4 ? Simd<double>::load(p + 4, count - 4) : _mm256_setzero_pd();
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(Simd<double>::load(p, count)));
  }
  static Vector from_halves(const void* p) {
    return _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i*>(p)));
  }
  static void store(float* p, Vector a, Index count = lanes) {
    count >= lanes ? _mm256_storeu_ps(p, a) : _mm256_maskstore_ps(p, first_floats(count), a);
  }

  static Vector zip_low(Vector a, Vector b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
  }
  static Vector zip_high(Vector a, Vector b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
  }
};

template <>
struct Simd<Word> {
  using Vector = Word __attribute__((vector_size(32)));
  static constexpr Index lanes = 8;

  static Vector arranged_pairs(Vector a) { return a; }
  // To each word of c, the products of a's two halves with b's.
  static Vector add_pair_products(Vector a, Vector b, Vector c) {
#ifdef EIGENPCA_DOT_PRODUCTS
    return Vector(_mm256_dpwssd_avx_epi32(__m256i(c), __m256i(a), __m256i(b)));
#else
    return c + Vector(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#endif
  }
  // The same for a's four signed bytes and b's unsigned ones. Without VNNI, each half of a word
  // keeps a 16-bit sum of its own.
  static Vector add_quad_products(Vector a, Vector b, Vector c) {
#ifdef EIGENPCA_DOT_PRODUCTS
    return Vector(_mm256_dpbusd_avx_epi32(__m256i(c), __m256i(b), __m256i(a)));
#else
    return c + Vector(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
#endif
  }
};

}  // namespace
}  // namespace eigenpca::kernels
