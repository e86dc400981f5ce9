// The vectors of the instruction set being compiled, and what all vector kernels share.
//
// A set's header gives Simd<double>, Simd<float> and Simd<Word>, and these:
//   kRegisters                its vector registers
//   kTileRows, kPanelVectors  the shape of the tile that a product keeps in them
//   kMultipliesByLane         whether a factor can be one lane of a register, and need no broadcast
//   kHasWinograd              whether it has the registers for winograd.hpp, and broadcast_from
//   kPairsOutrunFloats        whether 16-bit products are faster than float32's
//   kQuads                    the numbers that it can multiply four to a word
//   kShiftsQuads              whether the right operand's bytes must be unsigned
#pragma once

namespace eigenpca::kernels {
#ifdef EIGENPCA_DOT_PRODUCTS
constexpr bool kHasDotProducts = true;
#else
constexpr bool kHasDotProducts = false;
#endif
}  // namespace eigenpca::kernels

#include EIGENPCA_SIMD_HEADER

// Arrays of vectors stay in registers only if every loop over them is unrolled and inlined.
#define EIGENPCA_UNROLL _Pragma("GCC unroll 16")
#define EIGENPCA_INLINE inline __attribute__((always_inline))
// Keeps the compiler from loading a vector again for each use; and, with the second, from
// starting on later work for which there are no registers. Emulated vectors fit no register.
#ifdef SIMDE_VERSION
#define EIGENPCA_IN_REGISTER(vector)
#define EIGENPCA_IN_ORDER(vector)
#else
#define EIGENPCA_IN_REGISTER(vector) asm("" : EIGENPCA_VECTOR_REGISTER(vector))
#define EIGENPCA_IN_ORDER(vector) asm volatile("" : EIGENPCA_VECTOR_REGISTER(vector))
#endif

namespace eigenpca::kernels {
namespace {

constexpr Index kCacheLine = 64;

template <class T>
using Vector = typename Simd<T>::Vector;
template <class T>
constexpr Index kLanes = Simd<T>::lanes;
template <class T>
constexpr Index kWidth = kPanelVectors * kLanes<T>;

// Given an array's element itself, the macro may keep the whole array in memory.
template <class V>
EIGENPCA_INLINE V in_order(V vector) {
  EIGENPCA_IN_ORDER(vector);
  return vector;
}

inline Index smaller(Index a, Index b) { return a < b ? a : b; }

// Calls step(at, count) for each vector of a line. All but the last have a constant count.
template <class T, class Step>
EIGENPCA_INLINE void across(Index length, const Step& step) {
  Index at = 0;
  for (; at + kLanes<T> <= length; at += kLanes<T>) step(at, kLanes<T>);
  if (at < length) step(at, length - at);
}

template <int number>
struct Constant {
  static constexpr int value = number;
};

// Calls action(Constant<i>{}) for each i below `end`.
template <int end, class Action>
EIGENPCA_INLINE void for_constants(const Action& action) {
  if constexpr (end > 0) {
    for_constants<end - 1>(action);
    action(Constant<end - 1>{});
  }
}

// Calls action(Constant<v>{}) with the number of vectors that cover `cols` columns of a panel.
template <class T, int most = kPanelVectors, class Action>
EIGENPCA_INLINE void with_vectors_for(Index cols, const Action& action) {
  if constexpr (most > 1) {
    if (cols <= (most - 1) * kLanes<T>) return with_vectors_for<T, most - 1>(cols, action);
  }
  action(Constant<most>{});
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
