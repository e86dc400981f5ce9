// Products of a few vectors with lines that are read where they lie.
#pragma once

#include "kernels/vector/tiles.hpp"

namespace eigenpca::kernels {
namespace {

// Dots keep a vector of partial sums for each of this many lines and up to four vectors.
constexpr int kDotLines = kRegisters * 3 / 16;
constexpr int kDotVectors = 4;
// The cells of a line that are summed at once; a tile of them stays in the first-level cache.
constexpr Index kDotSlab = kLanes<float> >= 8 ? 768 : 96 * kLanes<float>;
// So many lines and vectors of a slab stay in the second-level cache.
constexpr Index kCachedLines = 96;
constexpr Index kCachedVectors = 32;

template <class T, class Source, bool shifted, int lines, int vectors>
EIGENPCA_INLINE void dot_tile(const ThinProduct<T>& job, Index row, Index vector, Index col,
                              Index cols, Prefetcher::Stretch ahead) {
  using S = Simd<T>;
  // Past an edge, the last line or vector is read again, and its sums are dropped.
  const Index n_lines = smaller(lines, job.lines.count - row);
  const Index n_vectors = smaller(vectors, job.n_vectors - vector);
  const Source* x[lines];
  const T* y[vectors];
  EIGENPCA_UNROLL
  for (int i = 0; i < lines; ++i) {
    x[i] = static_cast<const Source*>(job.lines.first) +
           (row + smaller(i, n_lines - 1)) * job.lines.stride + col;
  }
  EIGENPCA_UNROLL
  for (int v = 0; v < vectors; ++v) {
    y[v] = job.operand + (vector + smaller(v, n_vectors - 1)) * job.operand_stride + col;
  }
  const T* const shift = shifted ? job.lines.shift + col : nullptr;

  Vector<T> sums[lines][kDotVectors] = {};
  across<T>(cols, [&](Index at, Index count) __attribute__((always_inline)) {
    __builtin_prefetch(ahead.first, 0, 2);
    ahead.first += ahead.step;
    Vector<T> cells[lines];
    const Vector<T> centre = shifted ? S::load(shift + at, count) : Vector<T>{};
    EIGENPCA_UNROLL
    for (int i = 0; i < lines; ++i) {
      // Negated, since only the second operand of a subtraction can come from memory.
      cells[i] = shifted ? centre - S::load(x[i] + at, count) : S::load(x[i] + at, count);
    }
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      Vector<T> other = S::load(y[v] + at, count);
      EIGENPCA_IN_REGISTER(other);
      EIGENPCA_UNROLL
      for (int i = 0; i < lines; ++i) sums[i][v] = S::multiply_add(cells[i], other, sums[i][v]);
    }
  });

  EIGENPCA_UNROLL
  for (int i = 0; i < lines; ++i) {
    if (i >= n_lines) break;
    auto four = S::sums(sums[i][0], sums[i][1], sums[i][2], sums[i][3]);
    if constexpr (shifted) four = -four;
    double* const totals = job.totals + (row + i) * job.stride + vector;
    if (n_vectors == kDotVectors) {
      decltype(four) before;
      __builtin_memcpy(&before, totals, sizeof four);
      four += before;
      __builtin_memcpy(totals, &four, sizeof four);
      continue;
    }
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      if (v < n_vectors) totals[v] += four[v];
    }
  }
}

template <class T, class Source, bool shifted>
void dots_from(const ThinProduct<T> job) {
  const Lines<T>& lines = job.lines;
  const Index tiles = (lines.count / kDotLines + 1) * ((job.n_vectors - 1) / kDotVectors + 1);
  Prefetcher prefetcher(job.ahead, 1 + tiles * lines.length / kLanes<T>);
  const auto dot_slab = [&](Index first, Index end, Index col, Index vector, Index last_vector) {
    const Index cols = smaller(kDotSlab, lines.length - col);
    const Index steps = cols / kLanes<T> + 1;
    for (Index row = first, height = 0; row < end; row += height) {
      // A tile of two lines waits on the vectors' loads, so the last seven or eight go as two of
      // four.
      const Index left = end - row;
      const bool is_even = kDotLines > 4 && (left == 3 || left == 4 || left == 7 || left == 8);
      height = is_even ? 4 : kDotLines;
      // With nothing else to fetch, each group of vectors fetches one line of the next tile.
      const bool wraps = row + height >= end && col + kDotSlab < lines.length;
      const Index next =
          wraps ? first * lines.stride + col + kDotSlab : (row + height) * lines.stride + col;
      for (Index v = vector, line = 0; v < last_vector; v += kDotVectors) {
        const auto address = reinterpret_cast<std::uintptr_t>(lines.first) +
                             (next + line * lines.stride) * sizeof(Source);
        line += line + 1 < kDotLines ? 1 : 0;
        const auto ahead = prefetcher.take(
            // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the lines' end
            steps, {reinterpret_cast<const char*>(address), kLanes<T> * sizeof(Source)});
        if (is_even) {
          dot_tile<T, Source, shifted, 4, kDotVectors>(job, row, v, col, cols, ahead);
        } else if (last_vector - v <= 2) {
          dot_tile<T, Source, shifted, kDotLines, 2>(job, row, v, col, cols, ahead);
        } else if (left <= 2) {
          dot_tile<T, Source, shifted, 2, kDotVectors>(job, row, v, col, cols, ahead);
        } else {
          dot_tile<T, Source, shifted, kDotLines, kDotVectors>(job, row, v, col, cols, ahead);
        }
      }
    }
  };
  for (Index first = 0; first < lines.count; first += kCachedLines) {
    for (Index col = 0; col < lines.length; col += kDotSlab) {
      for (Index v = 0; v < job.n_vectors; v += kCachedVectors) {
        dot_slab(first, smaller(first + kCachedLines, lines.count), col, v,
                 smaller(v + kCachedVectors, job.n_vectors));
      }
    }
  }
}

template <class T, class Source>
void dots_shifted_or_not(const ThinProduct<T>& job) {
  job.lines.shift != nullptr ? dots_from<T, Source, true>(job) : dots_from<T, Source, false>(job);
}

template <class T>
void dots(const ThinProduct<T>& job) {
  job.lines.is_float ? dots_shifted_or_not<T, float>(job) : dots_shifted_or_not<T, T>(job);
}

// The lines that are summed at once, and the combinations that are made of them at once.
constexpr Index kCombinedLines = 96;
constexpr Index kCachedCombinations = 64;

// One tile of combinations of `depth` lines, whose vectors line(step, v) gives. Each two steps
// fetch from two places in a later line, which are `second` bytes apart.
template <class T, int vectors, class Line>
EIGENPCA_INLINE void combine_tile(const ThinProduct<T>& job, const Place& at, const Line& line,
                                  std::uintptr_t ahead, Index second, Index ahead_stride) {
  using D = Simd<double>;
  const Index operand_stride = job.operand_stride;
  const T* coefficients = job.operand + at.first_step * operand_stride + at.row;
  Tile<T, vectors> tile = {};
  for (Index step = 0; step < at.steps; ++step, coefficients += operand_stride) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the lines' end
    __builtin_prefetch(reinterpret_cast<const char*>(ahead), 0, 2);
    ahead += second;
    second = ahead_stride - second;
    add_outer_product<T, vectors, 1>(tile, coefficients, [&](int v) __attribute__((always_inline)) {
      Vector<T> cells = line(step, v);
      EIGENPCA_IN_REGISTER(cells);
      return cells;
    });
  }

  alignas(kCacheLine) T cells[kTileRows * kWidth<T>];
  spill<T, vectors>(tile, cells, false);
  add_to_totals<T, vectors>(job.totals + at.row * job.stride + at.col, job.stride,
                            smaller(kTileRows, job.n_vectors - at.row), at.cols,
                            [&](Index i, Index j) { return D::load(cells + i * kWidth<T> + j); });
}

// One panel of columns. The first tile shifts the lines and leaves them packed for the others: far
// apart as they lie, they would evict each other. Together the tiles fetch the next panel.
template <class T, class Source, int vectors, bool ragged>
__attribute__((noinline)) void combine_panel(const ThinProduct<T>& job, Place at, Index end_row,
                                             Index next) {
  using S = Simd<T>;
  const Index stride = job.lines.stride;
  const Source* const x =
      static_cast<const Source*>(job.lines.first) + at.first_step * stride + at.col;
  const Index cols = ragged ? at.cols : vectors * S::lanes;
  alignas(kCacheLine) T shift[kWidth<T>] = {};
  alignas(kCacheLine) T packed[kCombinedLines * kWidth<T>];
  for (Index j = 0; job.lines.shift != nullptr && j < cols; j += S::lanes) {
    S::store(shift + j, S::load(job.lines.shift + at.col + j, cols - j));
  }
  // The next panel is fetched a cache line wide at a time, one line of it with each step. Where
  // there are tiles to spare, each takes half of the lines; where too few, the first takes more.
  constexpr Index size = sizeof(Source);
  constexpr Index wide = (kWidth<T> * size + kCacheLine - 1) / kCacheLine;
  const Index tiles = (end_row - at.row + kTileRows - 1) / kTileRows;
  const bool has_time = tiles >= 2 * wide;
  const auto last_byte = reinterpret_cast<std::uintptr_t>(x) + (next + kWidth<T>)*size - 1;
  const T* centre = shift;
  const auto from_source = [&](Index step, int v) __attribute__((always_inline)) {
    const Index j = v * S::lanes;
    asm volatile("" : "+r"(centre));  // so that it is read each time: the tile needs the registers
    const Vector<T> cells = S::load(x + step * stride + j, cols - j) - S::load(centre + j);
    S::store(packed + step * kWidth<T> + j, cells);
    if (v < wide && v >= tiles) {
      const auto ahead = last_byte + step * stride * size - v * kCacheLine;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the lines' end
      __builtin_prefetch(reinterpret_cast<const char*>(ahead), 0, 2);
    }
    return cells;
  };
  const auto from_packed = [&](Index step, int v) __attribute__((always_inline)) {
    return S::load(packed + step * kWidth<T> + v * S::lanes);
  };

  for (Index tile = 0; tile < tiles; at.row += kTileRows, ++tile) {
    const Index part = smaller(has_time ? tile / 2 : tile, wide - 1);
    const Index first = has_time ? tile % 2 * (at.steps / 2) : 0;
    const auto ahead = last_byte + first * stride * size - part * kCacheLine;
    const Index pace = stride * size / (has_time ? 2 : 1);
    tile == 0
        ? combine_tile<T, vectors>(job, at, from_source, ahead, has_time ? 0 : pace, 2 * pace)
        : combine_tile<T, vectors>(job, at, from_packed, ahead, has_time ? 0 : pace, 2 * pace);
  }
}

template <class T, class Source>
void combinations_from(const ThinProduct<T>& job) {
  const Lines<T>& lines = job.lines;
  for (Index row = 0; row < job.n_vectors; row += kCachedCombinations) {
    const Index end_row = smaller(row + kCachedCombinations, job.n_vectors);
    for (Index line = 0; line < lines.count; line += kCombinedLines) {
      for (Index col = 0; col < lines.length; col += kWidth<T>) {
        const Place at{row, col, smaller(kWidth<T>, lines.length - col), line,
                       smaller(kCombinedLines, lines.count - line)};
        const Index next =
            col + kWidth<T> < lines.length ? kWidth<T> : kCombinedLines * lines.stride - col;
        if (at.cols == kWidth<T>) {
          combine_panel<T, Source, kPanelVectors, false>(job, at, end_row, next);
          continue;
        }
        with_vectors_for<T>(at.cols, [&](auto vectors) {
          combine_panel<T, Source, decltype(vectors)::value, true>(job, at, end_row, next);
        });
      }
    }
  }
}

template <class T>
void combinations(const ThinProduct<T>& job) {
  job.lines.is_float ? combinations_from<T, float>(job) : combinations_from<T, T>(job);
}

}  // namespace
}  // namespace eigenpca::kernels
