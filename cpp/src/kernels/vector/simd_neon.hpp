// NEON's vectors. A count below the number of lanes touches only the first `count` cells.
#pragma once

#include <arm_neon.h>

#include "kernels/kernels.hpp"

#define EIGENPCA_VECTOR_REGISTER "+w"

namespace eigenpca::kernels {
namespace {

constexpr int kRegisters = 32;
// 24 registers hold the tile. Its rows must divide a panel, and six vectors of two doubles allow
// four.
constexpr int kTileRows = 4;
constexpr int kPanelVectors = 6;
constexpr bool kHasWinograd = false;
constexpr bool kMultipliesByLane = true;
// A pair of 16 bits takes two instructions, as two floats do.
constexpr bool kPairsOutrunFloats = false;
constexpr Quads kQuads = kHasDotProducts ? Quads::bytes : Quads::none;
constexpr bool kShiftsQuads = false;

template <class T>
struct Simd;

using FourDoubles = double __attribute__((vector_size(32)));

// There are no masks, so a short vector goes lane by lane.
template <class Vector, class Cell>
Vector load_first(const Cell* p, Index count) {
  Vector a{};
  for (Index i = 0; i < static_cast<Index>(sizeof a / sizeof a[0]); ++i) {
    if (i < count) a[i] = p[i];
  }
  return a;
}

template <>
struct Simd<double> {
  using Vector = float64x2_t;
  static constexpr Index lanes = 2;

  static Vector broadcast(double x) { return vdupq_n_f64(x); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return vfmaq_f64(c, a, b); }
  template <int lane>
  static Vector multiply_add_lane(Vector a, Vector b, Vector c) {
    return vfmaq_laneq_f64(c, b, a, lane);
  }
  static Vector larger_magnitude(Vector magnitude, Vector b) {
    return vmaxnmq_f64(magnitude, vabsq_f64(b));
  }
  static double sum(Vector a) { return a[0] + a[1]; }
  static FourDoubles sums(Vector a, Vector b, Vector c, Vector d) {
    return FourDoubles{sum(a), sum(b), sum(c), sum(d)};
  }

  static Vector load(const double* p, Index count = lanes) {
    return count >= lanes ? vld1q_f64(p) : load_first<Vector>(p, count);
  }
  static Vector load(const float* p, Index count = lanes) {
    return count >= lanes ? vcvt_f64_f32(vld1_f32(p)) : load_first<Vector>(p, count);
  }
  static Vector load(const Word* p) { return vcvtq_f64_s64(vmovl_s32(vld1_s32(p))); }
  static void store(double* p, Vector a, Index count = lanes) {
    if (count >= lanes) return vst1q_f64(p, a);
    if (count > 0) p[0] = a[0];
  }

  // a0 b0 from the first halves of a and b, and from the second.
  static Vector zip_low(Vector a, Vector b) { return vzip1q_f64(a, b); }
  static Vector zip_high(Vector a, Vector b) { return vzip2q_f64(a, b); }
};

template <>
struct Simd<float> {
  using Vector = float32x4_t;
  static constexpr Index lanes = 4;

  static Vector broadcast(float x) { return vdupq_n_f32(x); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return vfmaq_f32(c, a, b); }
  template <int lane>
  static Vector multiply_add_lane(Vector a, Vector b, Vector c) {
    return vfmaq_laneq_f32(c, b, a, lane);
  }
  static float sum(Vector a) { return vaddvq_f32(a); }
  static FourDoubles sums(Vector a, Vector b, Vector c, Vector d) {
    const Vector all = vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d));
    return FourDoubles{all[0], all[1], all[2], all[3]};
  }

  static Vector load(const float* p, Index count = lanes) {
    return count >= lanes ? vld1q_f32(p) : load_first<Vector>(p, count);
  }
  static Vector load(const double* p, Index count = lanes) {
    return count >= lanes ? vcombine_f32(vcvt_f32_f64(vld1q_f64(p)), vcvt_f32_f64(vld1q_f64(p + 2)))
                          : load_first<Vector>(p, count);
  }
  static Vector from_halves(const void* p) {
    float16x4_t halves;
    __builtin_memcpy(&halves, p, sizeof halves);
    return vcvt_f32_f16(halves);
  }
  static void store(float* p, Vector a, Index count = lanes) {
    if (count >= lanes) return vst1q_f32(p, a);
    for (Index i = 0; i < lanes - 1; ++i) {
      if (i < count) p[i] = a[i];
    }
  }

  static Vector zip_low(Vector a, Vector b) { return vzip1q_f32(a, b); }
  static Vector zip_high(Vector a, Vector b) { return vzip2q_f32(a, b); }
};

template <>
struct Simd<Word> {
  using Vector = Word __attribute__((vector_size(16)));
  static constexpr Index lanes = 4;

  // Products widen half a vector at a time, so the words' first numbers come before their second.
  static Vector arranged_pairs(Vector a) {
    const auto halves = int16x8_t(a);
    return Vector(vcombine_s16(vuzp1_s16(vget_low_s16(halves), vget_high_s16(halves)),
                               vuzp2_s16(vget_low_s16(halves), vget_high_s16(halves))));
  }
  // To each word of c, the products of the two numbers of a's word `lane` with those of b's.
  template <int lane>
  static Vector add_pair_products(Vector a, Vector b, Vector c) {
    const auto x = int16x8_t(a), y = int16x8_t(b);
    const int32x4_t first = vmlal_laneq_s16(int32x4_t(c), vget_low_s16(y), x, lane);
    return Vector(vmlal_high_laneq_s16(first, y, x, lanes + lane));
  }
#ifdef EIGENPCA_DOT_PRODUCTS
  // The same for four signed bytes.
  template <int lane>
  static Vector add_quad_products(Vector a, Vector b, Vector c) {
    return Vector(vdotq_laneq_s32(int32x4_t(c), int8x16_t(b), int8x16_t(a), lane));
  }
#endif
};

}  // namespace
}  // namespace eigenpca::kernels
