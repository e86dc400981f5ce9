// AVX-512's vectors. A count below the number of lanes touches only the first `count` cells.
#pragma once

#include <immintrin.h>

#include "kernels/kernels.hpp"

namespace eigenpca::kernels {
namespace {

// With three vectors a row, 24 of the 32 registers hold the tile.
constexpr int kTileRows = 8;

template <class T>
struct Simd;

inline __mmask16 first_lanes(Index count) { return static_cast<__mmask16>((1U << count) - 1); }

template <>
struct Simd<double> {
  using Vector = __m512d;
  static constexpr Index lanes = 8;

  static Vector broadcast(double x) { return _mm512_set1_pd(x); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_pd(a, b, c); }
  static Vector larger_magnitude(Vector a, Vector b) { return _mm512_range_pd(a, b, 0b1011); }
  static double sum(Vector a) { return _mm512_reduce_add_pd(a); }

  static Vector load(const double* p, Index count = lanes) {
    return count >= lanes ? _mm512_loadu_pd(p) : _mm512_maskz_loadu_pd(first_lanes(count), p);
  }
  static Vector load(const float* p, Index count = lanes) {
    return _mm512_cvtps_pd(count >= lanes ? _mm256_loadu_ps(p)
                                          : _mm256_maskz_loadu_ps(first_lanes(count), p));
  }
  static Vector load(const Quad* p) {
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
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
  static float sum(Vector a) { return _mm512_reduce_add_ps(a); }

  static Vector load(const float* p, Index count = lanes) {
    return count >= lanes ? _mm512_loadu_ps(p) : _mm512_maskz_loadu_ps(first_lanes(count), p);
  }
  static Vector load(const double* p, Index count = lanes) {
    const __m512d high = count > 8 ? Simd<double>::load(p + 8, count - 8) : _mm512_setzero_pd();
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(Simd<double>::load(p, count))),
                              _mm512_cvtpd_ps(high), 1);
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
struct Simd<Quad> {
  using Vector = __v16si;
  static constexpr Index lanes = 16;

  static Vector broadcast(Quad x) { return reinterpret_cast<Vector>(_mm512_set1_epi32(x)); }
  static Vector load(const Quad* p) { return reinterpret_cast<Vector>(_mm512_loadu_si512(p)); }
  static void store(Quad* p, Vector a) { _mm512_storeu_si512(p, reinterpret_cast<__m512i>(a)); }

  // Adds the four products of a's signed bytes with b's unsigned ones to each lane of c. In
  // assembly, so that the compiler may not use VNNI anywhere else in this set.
  static Vector multiply_add(Vector a, Vector b, Vector c) {
    asm("vpdpbusd %1, %2, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
  }
};

}  // namespace
}  // namespace eigenpca::kernels
