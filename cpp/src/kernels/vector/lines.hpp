// Products that work a line at a time, on operands that are not packed: one vector, or sparse rows.
#pragma once

#include "kernels/vector/tiles.hpp"

namespace eigenpca::kernels {
namespace {

// Independent sums kept at once, to hide their latency.
constexpr int kAbreast = 4;

// Four lines share each load of the vector. Past the last line, that one is read again.
template <class T>
void times_vector(const MatrixVector<T>& given, double* totals) {
  using S = Simd<T>;
  const MatrixVector<T> job = given;
  for (Index first = 0; first < job.count; first += kAbreast) {
    const Index count = smaller(kAbreast, job.count - first);
    const T* lines[kAbreast];
    EIGENPCA_UNROLL
    for (int i = 0; i < kAbreast; ++i)
      lines[i] = job.matrix + (first + smaller(i, count - 1)) * job.stride;
    Vector<T> even[kAbreast] = {}, odd[kAbreast] = {};
    const auto add = [&](Vector<T>* sums, Index at, Index lanes) __attribute__((always_inline)) {
      const Vector<T> x = S::load(job.vector + at, lanes);
      EIGENPCA_UNROLL
      for (int i = 0; i < kAbreast; ++i)
        sums[i] = S::multiply_add(S::load(lines[i] + at, lanes), x, sums[i]);
    };
    Index at = 0;
    for (; at + 2 * S::lanes <= job.length; at += 2 * S::lanes) {
      add(even, at, S::lanes);
      add(odd, at + S::lanes, S::lanes);
    }
    for (; at < job.length; at += S::lanes) add(even, at, job.length - at);
    const auto four =
        S::sums(even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]);
    for (Index i = 0; i < count; ++i) totals[first + i] += four[i];
  }
}

template <class T, int abreast>
void add_lines(const MatrixVector<T> job, Index first, T* totals) {
  using S = Simd<T>;
  const T* lines = job.matrix + first * job.stride;
  Vector<T> x[abreast];
  EIGENPCA_UNROLL
  for (int i = 0; i < abreast; ++i) x[i] = S::broadcast(job.vector[first + i]);
  for (Index at = 0; at < job.length; at += S::lanes) {
    const Index count = job.length - at;
    Vector<T> sum = S::load(totals + at, count);
    EIGENPCA_UNROLL
    for (int i = 0; i < abreast; ++i) {
      sum = S::multiply_add(x[i], S::load(lines + i * job.stride + at, count), sum);
    }
    S::store(totals + at, sum, count);
  }
}

template <class T>
void transposed_times_vector(const MatrixVector<T>& job, T* totals) {
  Index i = 0;
  for (; i + kAbreast <= job.count; i += kAbreast) add_lines<T, kAbreast>(job, i, totals);
  for (; i < job.count; ++i) add_lines<T, 1>(job, i, totals);
}

// The hardware's prefetcher loses the entries among the scattered lines that they lead to, so they
// are fetched this early.
constexpr Index kEntriesAhead = 256;

template <class Cell>
EIGENPCA_INLINE void fetch_later_entry(const Cell* entry) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the entries' end
  __builtin_prefetch(reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(entry) +
                                                   kEntriesAhead * sizeof(Cell)));
}

template <class T>
constexpr int kVectorsInSparseLine = kSparseWidthMultiple / kLanes<T>;

template <class T>
void sparse_times(const SparseBlock<T>& block, const T* dense, Index width, T* out) {
  using S = Simd<T>;
  constexpr int vectors = kVectorsInSparseLine<T>;
  constexpr int chains = (kAbreast + vectors - 1) / vectors;  // of independent sums
  const std::int32_t* columns = block.columns;
  const T* values = block.values;
  for (Index row = 0; row < block.rows; ++row) {
    const Index end = block.starts[row + 1] - block.starts[0];
    for (Index col = 0; col < width; col += kSparseWidthMultiple) {
      Vector<T> total[vectors] = {};
      Vector<T> sums[chains][vectors] = {};
      const auto add = [&](Vector<T>* sum, Index entry) __attribute__((always_inline)) {
        const T* line = dense + columns[entry] * width + col;
        const Vector<T> x = S::broadcast(values[entry]);
        EIGENPCA_UNROLL
        for (int v = 0; v < vectors; ++v) {
          sum[v] = S::multiply_add(x, S::load(line + v * S::lanes), sum[v]);
        }
      };
      for (Index entry = block.starts[row] - block.starts[0]; entry < end;) {
        const Index stop = smaller(end, entry + chains * kSparseTerms);
        for (; entry + kAbreast <= stop; entry += kAbreast) {
          fetch_later_entry(columns + entry);
          fetch_later_entry(values + entry);
          EIGENPCA_UNROLL
          for (int c = 0; c < kAbreast; ++c) add(sums[c % chains], entry + c);
        }
        for (; entry < stop; ++entry) add(sums[0], entry);
        EIGENPCA_UNROLL
        for (int v = 0; v < vectors; ++v) {
          EIGENPCA_UNROLL
          for (int c = 1; c < chains; ++c) {
            sums[0][v] += sums[c][v];
            sums[c][v] = Vector<T>{};
          }
          // The first chain goes on from what the total drops (Kahan).
          const Vector<T> grown = total[v] + sums[0][v];
          sums[0][v] -= grown - total[v];
          total[v] = grown;
        }
      }
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) S::store(out + row * width + col + v * S::lanes, total[v]);
    }
  }
}

template <class T>
void sparse_transposed_times(const SparseBlock<T>& block, const T* dense, T* sums) {
  using S = Simd<T>;
  constexpr Index width = kSparseWidthMultiple;
  constexpr int vectors = kVectorsInSparseLine<T>;
  const std::int32_t* const columns = block.columns;
  const T* const values = block.values;
  for (Index row = 0, entry = 0; row < block.rows; ++row) {
    const Index end = block.starts[row + 1] - block.starts[0];
    Vector<T> line[vectors];
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) line[v] = S::load(dense + row * width + v * S::lanes);
    const auto add = [&](Index at) __attribute__((always_inline)) {
      T* const sum = sums + columns[at] * width;
      const Vector<T> x = S::broadcast(values[at]);
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) {
        S::store(sum + v * S::lanes, S::multiply_add(x, line[v], S::load(sum + v * S::lanes)));
      }
    };
    for (; entry + kAbreast <= end; entry += kAbreast) {
      fetch_later_entry(columns + entry);
      fetch_later_entry(values + entry);
      EIGENPCA_UNROLL
      for (int c = 0; c < kAbreast; ++c) add(entry + c);
    }
    for (; entry < end; ++entry) add(entry);
  }
}

// The totals are far larger than the cache, so their rows are fetched this early.
constexpr Index kTotalsAhead = 4;

template <class T>
void sparse_times_strip(const SparseBlock<T>& block, Panels<T> strip, double gain, double* totals) {
  using S = Simd<T>;
  using D = Simd<double>;
  static_assert(kStripWidth % kWidth<T> == 0);
  constexpr int panels = kStripWidth / kWidth<T>;
  const std::int32_t* const columns = block.columns;
  const T* const values = block.values;
  const Index* const starts = block.starts;
  const Vector<double> gains = D::broadcast(gain);
  for (Index row = 0, entry = 0; row < block.rows; ++row, totals += kStripWidth) {
    const auto later = reinterpret_cast<std::uintptr_t>(totals) + kTotalsAhead * kStripWidth * 8;
    EIGENPCA_UNROLL
    for (Index byte = 0; byte < kStripWidth * 8; byte += kCacheLine) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the totals' end
      __builtin_prefetch(reinterpret_cast<const char*>(later + byte));
    }
    const Index end = starts[row + 1] - starts[0];
    if (entry == end) continue;
    Tile<T, kPanelVectors, panels> sums = {};
    for (; entry < end; ++entry) {
      const T* const line = strip.data + columns[entry] * kWidth<T>;
      const Vector<T> x = S::broadcast(values[entry]);
      EIGENPCA_UNROLL
      for (int p = 0; p < panels; ++p) {
        EIGENPCA_UNROLL
        for (int v = 0; v < kPanelVectors; ++v) {
          sums[p][v] =
              S::multiply_add(x, S::load(line + p * strip.panel_stride + v * S::lanes), sums[p][v]);
        }
      }
    }
    alignas(kCacheLine) T cells[kStripWidth];
    spill<T, kPanelVectors>(sums, cells, false);
    across<double>(kStripWidth, [&](Index j, Index) __attribute__((always_inline)) {
      D::store(totals + j, D::multiply_add(gains, D::load(cells + j), D::load(totals + j)));
    });
  }
}

}  // namespace
}  // namespace eigenpca::kernels
