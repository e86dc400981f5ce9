// The vectors of the instruction set being compiled, and what all vector kernels share.
#pragma once

#ifdef EIGENPCA_AVX512
#include "kernels/vector/simd_avx512.hpp"
#else
#include "kernels/vector/simd_avx2.hpp"
#endif

// Arrays of vectors stay in registers only if every loop over them is unrolled and inlined.
#define EIGENPCA_UNROLL _Pragma("GCC unroll 16")
#define EIGENPCA_INLINE inline __attribute__((always_inline))
// Keeps the compiler from loading a vector again for each use. Emulated vectors fit no register.
#ifdef __AVX__
#define EIGENPCA_IN_REGISTER(vector) asm("" : "+v"(vector))
#else
#define EIGENPCA_IN_REGISTER(vector)
#endif

namespace eigenpca::kernels {
namespace {

constexpr int kPanelVectors = 3;
constexpr Index kCacheLine = 64;

template <class T>
using Vector = typename Simd<T>::Vector;
template <class T>
constexpr Index kLanes = Simd<T>::lanes;
template <class T>
constexpr Index kWidth = kPanelVectors * kLanes<T>;

inline Index smaller(Index a, Index b) { return a < b ? a : b; }

// Calls step(at, count) for each vector of a line. All but the last have a constant count.
template <class T, class Step>
EIGENPCA_INLINE void across(Index length, const Step& step) {
  Index at = 0;
  for (; at + kLanes<T> <= length; at += kLanes<T>) step(at, kLanes<T>);
  if (at < length) step(at, length - at);
}

template <class T>
T* cell(const Panels<T>& block, Index row, Index col) {
  return block.data + col / kWidth<T> * block.panel_stride + row * kWidth<T> + col % kWidth<T>;
}

// Transposes a square of vectors. Zipping line i with line i + lanes / 2 rotates the bits of
// (line, lane) by one, so log2(lanes) rounds swap them.
template <class T>
EIGENPCA_INLINE void transpose(Vector<T> (&lines)[kLanes<T>]) {
  constexpr Index half = kLanes<T> / 2;
  EIGENPCA_UNROLL
  for (int round = 0; round < __builtin_ctz(kLanes<T>); ++round) {
    Vector<T> zipped[kLanes<T>];
    EIGENPCA_UNROLL
    for (Index i = 0; i < half; ++i) {
      zipped[2 * i] = Simd<T>::zip_low(lines[i], lines[i + half]);
      zipped[2 * i + 1] = Simd<T>::zip_high(lines[i], lines[i + half]);
    }
    EIGENPCA_UNROLL
    for (Index i = 0; i < kLanes<T>; ++i) lines[i] = zipped[i];
  }
}

}  // namespace
}  // namespace eigenpca::kernels
