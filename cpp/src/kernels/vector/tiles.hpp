// Cuts a product into register tiles, in an order that keeps their operands in the cache.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

template <class T>
constexpr bool kIsFloat = __is_same(T, float);

// The depth that a tile sums in T before it is added to the float64 totals.
template <class T>
constexpr Index kSlabDepth = kIsFloat<T> ? 1152 : 288;
// The depth between two looks at the prefetch cursor, with a transposed left operand.
constexpr Index kChunkDepth = 64;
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

template <class T, int vectors, int height = kTileRows>
using Tile = Vector<T>[height][vectors];

// One step of a product: tile[i][v] += left[i * across] * line(v).
template <class T, int vectors, Index across, class Line>
EIGENPCA_INLINE void add_outer_product(Tile<T, vectors>& tile, const T* left, const Line& line) {
  using S = Simd<T>;
  if constexpr (kMultipliesByLane) {
    // The left cells stay in registers, and the line passes them a vector at a time.
    constexpr int abreast = across == 1 ? S::lanes : 1;
    Vector<T> x[kTileRows / abreast];
    EIGENPCA_UNROLL
    for (int i = 0; i < kTileRows; i += abreast) {
      x[i / abreast] = across == 1 ? S::load(left + i) : S::broadcast(left[i * across]);
    }
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const Vector<T> cells = line(v);
      for_constants<kTileRows>([&](auto row) __attribute__((always_inline)) {
        constexpr int i = decltype(row)::value;
        tile[i][v] = S::template multiply_add_lane<i % abreast>(x[i / abreast], cells, tile[i][v]);
      });
    }
  } else {
    Vector<T> cells[vectors];
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) cells[v] = line(v);
    EIGENPCA_UNROLL
    for (int i = 0; i < kTileRows; ++i) {
      const Vector<T> x = S::broadcast(left[i * across]);
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) tile[i][v] = S::multiply_add(x, cells[v], tile[i][v]);
    }
  }
}

// Moves the tile from its registers to `cells`, or adds it to them.
template <class T, int vectors, int height>
EIGENPCA_INLINE void spill(Tile<T, vectors, height>& tile, T* cells, bool add) {
  EIGENPCA_UNROLL
  for (int i = 0; i < height; ++i) {
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      T* at = cells + i * kWidth<T> + v * kLanes<T>;
      Simd<T>::store(at, add ? tile[i][v] + Simd<T>::load(at) : tile[i][v]);
    }
  }
}

// Adds value(i, j), the vector of doubles at each place in a tile, to the totals at its corner.
template <class T, int vectors, class Value>
EIGENPCA_INLINE void add_to_totals(double* totals, Index stride, Index rows, Index cols,
                                   const Value& value) {
  using D = Simd<double>;
  constexpr Index full = vectors * kLanes<T>;
  const auto add = [&](Index count) __attribute__((always_inline)) {
    for (Index i = 0; i < rows; ++i, totals += stride) {
      EIGENPCA_UNROLL
      for (Index j = 0; j < full; j += D::lanes) {
        if (j >= count) break;
        D::store(totals + j, D::load(totals + j, count - j) + value(i, j), count - j);
      }
    }
  };
  cols == full ? add(full) : add(cols);
}

// Where a tile lies in the product, and the stretch of depth that it sums.
struct Place {
  Index row, col, cols, first_step, steps;
};

template <class T, int height = kTileRows>
EIGENPCA_INLINE void prefetch_destination(const Product<T>& job, const Place& at) {
  const Index size = job.totals != nullptr ? sizeof(double) : sizeof(T);
  const char* line = job.totals != nullptr ? reinterpret_cast<const char*>(job.totals)
                                           : reinterpret_cast<const char*>(job.out);
  line += (at.row * job.stride + at.col) * size;
  for (Index i = smaller(height, job.rows - at.row); i > 0; --i, line += job.stride * size) {
    for (Index byte = 0; byte < at.cols * size; byte += kCacheLine) {
      __builtin_prefetch(line + byte, 1, 2);
    }
  }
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

// Calls multiply_tile(Constant<v>{}, place, prefetcher) for every tile, which is to prefetch once
// in `pace` steps.
template <int height = kTileRows, int pace = 1, class T, class MultiplyTile>
void for_each_tile(const Product<T>& job, const MultiplyTile& multiply_tile) {
  const Index tiles = (job.rows + height - 1) / height * ((job.cols + kWidth<T> - 1) / kWidth<T>);
  Prefetcher prefetcher(job.ahead, 1 + tiles * job.depth / pace / (job.lower_only ? 2 : 1));
  const Index slab = job.totals != nullptr ? smaller(kSlabDepth<T>, job.depth) : job.depth;
  const Index panels = 1 + kCachedBytes / (slab * kWidth<T> * static_cast<Index>(sizeof(T)));
  for (Index step = 0; step < job.depth; step += slab) {
    for (Index group = 0; group < job.cols; group += panels * kWidth<T>) {
      const Index group_end = smaller(job.cols, group + panels * kWidth<T>);
      // With nothing else to fetch, a right operand that is the larger one fetches itself.
      if (job.ahead.runs <= 0 && job.cols > 2 * job.rows) {
        prefetcher = {next_group(job, step, slab, group_end, panels),
                      (job.rows + height - 1) / height * panels * slab / pace + 1};
      }
      for (Index row = job.lower_only ? group : 0; row < job.rows; row += height) {
        const Index end = job.lower_only ? smaller(group_end, row + height) : group_end;
        for (Index col = group; col < end; col += kWidth<T>) {
          const Place at{row, col, smaller(kWidth<T>, end - col), step,
                         smaller(slab, job.depth - step)};
          with_vectors_for<T>(at.cols,
                              [&](auto vectors) { multiply_tile(vectors, at, prefetcher); });
        }
      }
    }
  }
}

}  // namespace
}  // namespace eigenpca::kernels
