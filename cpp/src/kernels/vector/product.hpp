// The product of two packed blocks, one register tile at a time: kTileRows cells of the left
// operand are broadcast against up to three vectors of the right one.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

template <class T>
constexpr bool kIsFloat = __is_same(T, float);
template <class T>
constexpr bool kIsQuad = __is_same(T, Quad);

// The depth that a tile sums in T before it is added to the float64 totals.
template <class T>
constexpr Index kSlabDepth = kIsFloat<T> ? 1152 : 288;
// The depth between two looks at the prefetch cursor, with a transposed left operand.
constexpr Index kChunkDepth = 64;
// Float32 sums start afresh after this many chunks, and the partial sums are added up apart. In a
// scatter that costs 2% and cuts the rounding error to under a third.
template <bool transposed>
constexpr Index kChunksPerSum = transposed ? 1 : 4;
// Fewer independent sums than this would wait on each other, so odd steps get sums of their own.
constexpr int kLeastSums = 8;
// Right panels that stay in the second-level cache while every left tile passes them.
constexpr Index kCachedBytes = Index{256} * 1024;

// Hands out the memory to be read next, a little with each step of depth. It is spread over the
// whole product, since requests that come faster than memory serves them stall the arithmetic.
class Prefetcher {
 public:
  Prefetcher(const Lookahead& ahead, Index steps)
      : ahead_(ahead), pace_(smaller(kCacheLine, 1 + ahead.bytes * ahead.runs / steps * 9 / 8)) {}

  struct Stretch {
    const char* first;
    Index step;
  };

  Stretch take(Index steps, Stretch otherwise) {
    if (ahead_.runs <= 0) return otherwise;
    const char* const first = ahead_.first + offset_;
    const Index left = ahead_.bytes - offset_;
    // The rest of a run is taken along if it would not fill another stretch.
    if (left >= 2 * steps * pace_ || left > steps * kCacheLine) {
      offset_ += steps * pace_;
      return {first, pace_};
    }
    offset_ = 0;
    if (--ahead_.runs > 0) ahead_.first += ahead_.stride;
    return {first, (left + steps - 1) / steps};
  }

 private:
  Lookahead ahead_;
  Index pace_;
  Index offset_ = 0;
};

template <class T, int vectors>
using Tile = Vector<T>[kTileRows][vectors];

// Adds `steps` steps of depth to the tile. Left cell (i, p) is at left[i * across + p * along].
template <class T, int vectors, Index across, Index along>
EIGENPCA_INLINE void advance(Tile<T, vectors>& tile, const T* left, const T* right, Index steps,
                             Prefetcher::Stretch ahead) {
  using S = Simd<T>;
  const T* const end = right + steps * kWidth<T>;
  const auto step = [&](Tile<T, vectors>& sums) __attribute__((always_inline)) {
    __builtin_prefetch(ahead.first, 0, 2);
    ahead.first += ahead.step;
    Vector<T> line[vectors];
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      line[v] = S::load(right + v * S::lanes);
      if constexpr (kIsQuad<T>) line[v] ^= static_cast<Quad>(0x80808080U);  // adds 128 to each byte
    }
    EIGENPCA_UNROLL
    for (int i = 0; i < kTileRows; ++i) {
      const Vector<T> x = S::broadcast(left[i * across]);
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) sums[i][v] = S::multiply_add(x, line[v], sums[i][v]);
    }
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

// Moves the tile from its registers to `cells`, or adds it to them.
template <class T, int vectors>
EIGENPCA_INLINE void spill(Tile<T, vectors>& tile, T* cells, bool add) {
  EIGENPCA_UNROLL
  for (int i = 0; i < kTileRows; ++i) {
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      T* at = cells + i * kWidth<T> + v * kLanes<T>;
      Simd<T>::store(at, add ? tile[i][v] + Simd<T>::load(at) : tile[i][v]);
    }
  }
}

// Where a tile lies in the product, and the stretch of depth that it sums.
struct Place {
  Index row, col, cols, first_step, steps;
};

template <class T, int vectors>
EIGENPCA_INLINE void deliver(const Product<T>& job, const Place& at, const T* cells, Index cols) {
  const Index rows = smaller(kTileRows, job.rows - at.row);
  const Index stride = job.stride;
  const Index corner = at.row * stride + at.col;
  if (job.totals != nullptr) {
    using D = Simd<double>;
    double* totals = job.totals + corner;
    for (Index i = 0; i < rows; ++i, totals += stride, cells += kWidth<T>) {
      EIGENPCA_UNROLL
      for (Index j = 0; j < vectors * kLanes<T>; j += D::lanes) {
        if (j >= cols) break;
        D::store(totals + j, D::load(totals + j, cols - j) + D::load(cells + j), cols - j);
      }
    }
  } else if constexpr (!kIsQuad<T>) {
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

template <class T>
EIGENPCA_INLINE void prefetch_destination(const Product<T>& job, const Place& at) {
  const Index size = job.totals != nullptr ? sizeof(double) : sizeof(T);
  const char* line = job.totals != nullptr ? reinterpret_cast<const char*>(job.totals)
                                           : reinterpret_cast<const char*>(job.out);
  line += (at.row * job.stride + at.col) * size;
  for (Index i = smaller(kTileRows, job.rows - at.row); i > 0; --i, line += job.stride * size) {
    for (Index byte = 0; byte < at.cols * size; byte += kCacheLine) {
      __builtin_prefetch(line + byte, 1, 2);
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

// The right operand's panels for the group of columns after this one, or the next slab's first.
template <class T>
Lookahead next_group(const Product<T>& job, Index step, Index slab, Index group_end, Index panels) {
  const bool wraps = group_end == job.cols;
  const Index first_step = wraps ? step + slab : step;
  const Index first_col = wraps ? 0 : group_end;
  if (first_step >= job.depth) return {};
  constexpr Index size = sizeof(T);
  return {reinterpret_cast<const char*>(cell(job.right, first_step, first_col)),
          smaller(slab, job.depth - first_step) * kWidth<T> * size, job.right.panel_stride * size,
          smaller(panels, (job.cols - first_col + kWidth<T> - 1) / kWidth<T>)};
}

template <class T, bool transposed>
void multiply(const Product<T>& job) {
  const Index tiles =
      (job.rows + kTileRows - 1) / kTileRows * ((job.cols + kWidth<T> - 1) / kWidth<T>);
  Prefetcher prefetcher(job.ahead, 1 + tiles * job.depth / (job.lower_only ? 2 : 1));
  const Index slab = job.totals != nullptr ? smaller(kSlabDepth<T>, job.depth) : job.depth;
  const Index panels = 1 + kCachedBytes / (slab * kWidth<T> * static_cast<Index>(sizeof(T)));
  for (Index step = 0; step < job.depth; step += slab) {
    for (Index group = 0; group < job.cols; group += panels * kWidth<T>) {
      const Index group_end = smaller(job.cols, group + panels * kWidth<T>);
      // With nothing else to fetch, a right operand that is the larger one fetches itself.
      if (job.ahead.runs <= 0 && job.cols > 2 * job.rows) {
        prefetcher = {next_group(job, step, slab, group_end, panels),
                      (job.rows + kTileRows - 1) / kTileRows * panels * slab};
      }
      for (Index row = job.lower_only ? group : 0; row < job.rows; row += kTileRows) {
        const Index end = job.lower_only ? smaller(group_end, row + kTileRows) : group_end;
        for (Index col = group; col < end; col += kWidth<T>) {
          const Place at{row, col, smaller(kWidth<T>, end - col), step,
                         smaller(slab, job.depth - step)};
          if (at.cols > 2 * kLanes<T>) {
            multiply_tile<T, 3, transposed>(job, at, prefetcher);
          } else if (at.cols > kLanes<T>) {
            multiply_tile<T, 2, transposed>(job, at, prefetcher);
          } else {
            multiply_tile<T, 1, transposed>(job, at, prefetcher);
          }
        }
      }
    }
  }
}

template <class T>
void product(const Product<T>& job) {
  if (job.depth == 0) return;
  job.left_is_transposed ? multiply<T, true>(job) : multiply<T, false>(job);
}

}  // namespace
}  // namespace eigenpca::kernels
