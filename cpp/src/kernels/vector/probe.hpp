// A few vectors there and back through rows that are read where they lie.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

// The rows are still in the cache for the way back. Both ways fetch half of the rows that come
// later.
template <class T, class Source, int rows>
void probe_rows(const Probe<T> job, Index first) {
  using S = Simd<T>;
  constexpr int probes = kProbesIn<T>;
  const Index cols = job.lines.length, stride = job.lines.stride;
  const Source* const x = static_cast<const Source*>(job.lines.first) + first * stride;
  // Later rows as one run of memory, which they are unless the source has gaps.
  constexpr Index bytes = rows * S::lanes * sizeof(Source) / 2;
  auto ahead =
      reinterpret_cast<std::uintptr_t>(x) + rows * stride * sizeof(Source) + 16 * kCacheLine;
  const auto fetch = [&]() __attribute__((always_inline)) {
    EIGENPCA_UNROLL
    for (Index byte = 0; byte < bytes; byte += kCacheLine) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the rows' end
      __builtin_prefetch(reinterpret_cast<const char*>(ahead + byte), 0, 2);
    }
    ahead += bytes;
  };

  Vector<T> t[rows][probes] = {};
  across<T>(cols, [&](Index at, Index count) __attribute__((always_inline)) {
    const Vector<T> shift = S::load(job.lines.shift + at, count);
    Vector<T> a[rows];
    EIGENPCA_UNROLL
    for (int i = 0; i < rows; ++i) a[i] = S::load(x + i * stride + at, count) - shift;
    EIGENPCA_UNROLL
    for (int p = 0; p < probes; ++p) {
      const Vector<T> r = S::load(job.vectors + p * cols + at, count);
      EIGENPCA_UNROLL
      for (int i = 0; i < rows; ++i) t[i][p] = S::multiply_add(a[i], r, t[i][p]);
    }
    fetch();
  });
  double sums[probes] = {};
  EIGENPCA_UNROLL
  for (int i = 0; i < rows; ++i) {
    EIGENPCA_UNROLL
    for (int p = 0; p < probes; ++p) {
      const double weight = job.weight != nullptr ? job.weight[first + i] : 1;
      const auto score = static_cast<T>(weight * (S::sum(t[i][p]) - job.offset[p]));
      sums[p] += score;
      t[i][p] = S::broadcast(score);
    }
  }
  for (int p = 0; p < probes; ++p) job.sums[p] += sums[p];
  across<T>(cols, [&](Index at, Index count) __attribute__((always_inline)) {
    const Vector<T> shift = S::load(job.lines.shift + at, count);
    Vector<T> a[rows];
    EIGENPCA_UNROLL
    for (int i = 0; i < rows; ++i) a[i] = S::load(x + i * stride + at, count) - shift;
    EIGENPCA_UNROLL
    for (int p = 0; p < probes; ++p) {
      T* const totals = job.totals + p * cols + at;
      Vector<T> y = S::load(totals, count);
      EIGENPCA_UNROLL
      for (int i = 0; i < rows; ++i) y = S::multiply_add(a[i], t[i][p], y);
      S::store(totals, y, count);
    }
    fetch();
  });
}

template <class T, class Source>
void probe_from(const Probe<T>& job) {
  constexpr int abreast = kRegisters / 2 / kProbesIn<T>;
  Index row = 0;
  for (; row + abreast <= job.lines.count; row += abreast) probe_rows<T, Source, abreast>(job, row);
  for (; row < job.lines.count; ++row) probe_rows<T, Source, 1>(job, row);
}

template <class T>
void probe(const Probe<T>& job) {
  job.lines.is_float ? probe_from<T, float>(job) : probe_from<T, T>(job);
}

}  // namespace
}  // namespace eigenpca::kernels
