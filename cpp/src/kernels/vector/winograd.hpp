// Products by Winograd's identity (1968), which trades a multiplication for two additions:
//   x0 y0 + x1 y1 = (x0 + y1)(x1 + y0) - x0 x1 - y0 y1.
// The last two terms belong to one operand's column each, and are added up once. Of three steps of
// depth, two are taken so and one plainly. That keeps multipliers and adders equally busy, and
// where those are separate units the three steps take the time of two.
#pragma once

#include "kernels/vector/tiles.hpp"

namespace eigenpca::kernels {
namespace {

// With three lines, three left cells and two sums, this fills 32 registers.
constexpr int kWinogradRows = 6;

// Adds `steps` steps of depth to the tile, with one prefetch for each three. S has the arithmetic.
template <class S, class T, int vectors>
EIGENPCA_INLINE void advance_by_triples(Tile<T, vectors, kWinogradRows>& tile, const T* left,
                                        const T* right, Index steps, Prefetcher::Stretch ahead) {
  constexpr Index down = kWidth<T>;
  for (const T* const end = right + steps / 3 * 3 * down; right != end;
       right += 3 * down, left += 3 * down) {
    __builtin_prefetch(ahead.first, 0, 2);
    ahead.first += ahead.step;
    Vector<T> y[3][vectors];
    EIGENPCA_UNROLL
    for (int i = 0; i < 3 * vectors; ++i) {
      y[i / vectors][i % vectors] =
          in_order(S::load(right + i / vectors * down + i % vectors * S::lanes));
    }
    EIGENPCA_UNROLL
    for (int i = 0; i < kWinogradRows; ++i) {
      const Vector<T> plain = S::broadcast_from(left + 2 * down + i);
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) {
        tile[i][v] = in_order(S::multiply_add(plain, y[2][v], tile[i][v]));
      }
      const Vector<T> x0 = S::broadcast_from(left + i), x1 = S::broadcast_from(left + down + i);
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) {
        tile[i][v] =
            in_order(S::multiply_add(S::add(x0, y[1][v]), S::add(x1, y[0][v]), tile[i][v]));
      }
    }
  }
  for (Index step = 0; step < steps % 3; ++step, right += down, left += down) {
    EIGENPCA_UNROLL
    for (int i = 0; i < kWinogradRows; ++i) {
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v)
        tile[i][v] =
            S::multiply_add(S::broadcast_from(left + i), S::load(right + v * S::lanes), tile[i][v]);
    }
  }
}

}  // namespace
}  // namespace eigenpca::kernels
