// The product of two packed blocks, one register tile at a time: kTileRows cells of the left
// operand multiply up to kPanelVectors vectors of the right one.
#pragma once

#include "kernels/vector/tiles.hpp"

namespace eigenpca::kernels {
namespace {

// Float32 sums start afresh after this many chunks, and the partial sums are added up apart. In a
// scatter that costs 2% and cuts the rounding error to under a third.
template <bool transposed>
constexpr Index kChunksPerSum = transposed ? 1 : 4;
// Fewer independent sums than this would wait on each other, so odd steps get sums of their own.
constexpr int kLeastSums = 8;
// Adds `steps` steps of depth to the tile. Left cell (i, p) is at left[i * across + p * along].
template <class T, int vectors, Index across, Index along>
EIGENPCA_INLINE void advance(Tile<T, vectors>& tile, const T* left, const T* right, Index steps,
                             Prefetcher::Stretch ahead) {
  using S = Simd<T>;
  const T* const end = right + steps * kWidth<T>;
  const auto step = [&](Tile<T, vectors>& sums) __attribute__((always_inline)) {
    __builtin_prefetch(ahead.first, 0, 2);
    ahead.first += ahead.step;
    add_outer_product<T, vectors, across>(sums, left, [&](int v) __attribute__((always_inline)) {
      return S::load(right + v * S::lanes);
    });
    right += kWidth<T>;
    left += along;
  };
  if constexpr (kTileRows * vectors < kLeastSums) {
    Vector<T> odd[kTileRows][vectors] = {};
    for (; steps >= 2; steps -= 2) {
      step(tile);
      step(odd);
    }
    EIGENPCA_UNROLL
    for (int i = 0; i < kTileRows * vectors; ++i)
      tile[i / vectors][i % vectors] += odd[i / vectors][i % vectors];
  }
  while (right != end) step(tile);
}

template <class T, int vectors>
EIGENPCA_INLINE void deliver(const Product<T>& job, const Place& at, const T* cells, Index cols) {
  const Index rows = smaller(kTileRows, job.rows - at.row);
  const Index stride = job.stride;
  const Index corner = at.row * stride + at.col;
  if (job.totals != nullptr) {
    using D = Simd<double>;
    const Vector<double> gain = D::broadcast(job.gain);
    add_to_totals<T, vectors>(job.totals + corner, stride, rows, cols, [&](Index i, Index j) {
      const Vector<double> sums = D::load(cells + i * kWidth<T> + j);
      return kIsFloat<T> ? gain * sums : sums;
    });
  } else {
    using S = Simd<T>;
    Vector<T> bias[vectors] = {};
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const Index j = v * S::lanes;
      if (job.bias != nullptr) bias[v] = S::load(job.bias + at.col + j, cols - j);
    }
    T* out = job.out + corner;
    for (Index i = 0; i < rows; ++i, out += stride, cells += kWidth<T>) {
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Index j = v * S::lanes;
        S::store(out + j, S::load(cells + j) + bias[v], cols - j);
      }
    }
  }
}

template <class T, int vectors, bool transposed>
__attribute__((noinline)) void multiply_tile(const Product<T>& job, const Place& at,
                                             Prefetcher& prefetcher) {
  // A left operand that is not transposed changes panel after every kWidth steps.
  constexpr Index chunk = transposed ? kChunkDepth : kWidth<T>;
  const T* left =
      transposed ? cell(job.left, at.first_step, at.row) : cell(job.left, at.row, at.first_step);
  const T* right = cell(job.right, at.first_step, at.col);
  prefetch_destination(job, at);

  alignas(kCacheLine) T cells[kTileRows * kWidth<T>];
  const Index run = kIsFloat<T> ? chunk * kChunksPerSum<transposed> : at.steps;
  for (Index first = 0; first < at.steps; first += run) {
    Tile<T, vectors> tile = {};
    for (Index step = first; step < smaller(first + run, at.steps); step += chunk) {
      const Index chunk_stride = transposed ? chunk * kWidth<T> : job.left.panel_stride;
      const T* own = left + step / chunk * chunk_stride;
      // With nothing else to fetch: a left operand that jumps between panels fetches its next tile,
      // and any other the same line over and over, which is cheaper than a branch.
      const Prefetcher::Stretch otherwise =
          transposed ? Prefetcher::Stretch{reinterpret_cast<const char*>(cells), 0}
                     : Prefetcher::Stretch{reinterpret_cast<const char*>(own + kTileRows * chunk),
                                           kTileRows * sizeof(T)};
      advance<T, vectors, transposed ? 1 : kWidth<T>, transposed ? kWidth<T> : 1>(
          tile, own, right + step * kWidth<T>, smaller(chunk, at.steps - step),
          prefetcher.take(chunk, otherwise));
    }
    first == 0 ? spill<T, vectors>(tile, cells, false) : spill<T, vectors>(tile, cells, true);
  }

  constexpr Index full = vectors * kLanes<T>;
  at.cols == full ? deliver<T, vectors>(job, at, cells, full)
                  : deliver<T, vectors>(job, at, cells, at.cols);
}

template <class T>
void product(const Product<T>& job) {
  if (job.depth == 0) return;
  for_each_tile(job, [&](auto vectors, const Place& at, Prefetcher& prefetcher) {
    constexpr int count = decltype(vectors)::value;
    job.left_is_transposed ? multiply_tile<T, count, true>(job, at, prefetcher)
                           : multiply_tile<T, count, false>(job, at, prefetcher);
  });
}

}  // namespace
}  // namespace eigenpca::kernels
