// AVX2's vectors. A count below the number of lanes touches only the first `count` cells.
#pragma once

#include <immintrin.h>

#include "kernels/kernels.hpp"

namespace eigenpca::kernels {
namespace {

// With three vectors a row, 12 of the 16 registers hold the tile.
constexpr int kTileRows = 4;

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

  static Vector load(const double* p, Index count = lanes) {
    return count >= lanes ? _mm256_loadu_pd(p) : _mm256_maskload_pd(p, first_doubles(count));
  }
  static Vector load(const float* p, Index count = lanes) {
    return _mm256_cvtps_pd(count >= lanes
                               ? _mm_loadu_ps(p)
                               : _mm_maskload_ps(p, _mm256_castsi256_si128(first_floats(count))));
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

  static Vector load(const float* p, Index count = lanes) {
    return count >= lanes ? _mm256_loadu_ps(p) : _mm256_maskload_ps(p, first_floats(count));
  }
  static Vector load(const double* p, Index count = lanes) {
    const __m256d high = count > 4 ? Simd<double>::load(p + 4, count - 4) : _mm256_setzero_pd();
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(Simd<double>::load(p, count)));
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

}  // namespace
}  // namespace eigenpca::kernels
