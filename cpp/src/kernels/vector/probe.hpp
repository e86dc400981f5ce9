// Two vectors there and back through rows that are read where they lie.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

// The rows are still in the cache for the way back, during which the next ones are fetched.
template <class Source, int rows>
void probe_rows(const Probe job, Index first) {
  using S = Simd<double>;
  const Source* const x = static_cast<const Source*>(job.source) + first * job.row_stride;
  const auto across = [&](const auto& step) __attribute__((always_inline)) {
    Index at = 0;
    for (; at + S::lanes <= job.cols; at += S::lanes) step(at, S::lanes);
    if (at < job.cols) step(at, job.cols - at);
  };

  Vector<double> t[rows][2] = {};
  across([&](Index at, Index count) __attribute__((always_inline)) {
    const Vector<double> shift = S::load(job.shift + at, count);
    const Vector<double> r0 = S::load(job.vectors + at, count);
    const Vector<double> r1 = S::load(job.vectors + job.cols + at, count);
    EIGENPCA_UNROLL
    for (int i = 0; i < rows; ++i) {
      const Vector<double> a = S::load(x + i * job.row_stride + at, count) - shift;
      t[i][0] = S::multiply_add(a, r0, t[i][0]);
      t[i][1] = S::multiply_add(a, r1, t[i][1]);
    }
  });
  EIGENPCA_UNROLL
  for (int i = 0; i < rows; ++i) {
    EIGENPCA_UNROLL
    for (int p = 0; p < 2; ++p) {
      const double weight = job.weight != nullptr ? job.weight[first + i] : 1;
      const double score = weight * (S::sum(t[i][p]) - job.offset[p]);
      job.sums[p] += score;
      t[i][p] = S::broadcast(score);
    }
  }
  across([&](Index at, Index count) __attribute__((always_inline)) {
    const Vector<double> shift = S::load(job.shift + at, count);
    Vector<double> y0 = S::load(job.totals + at, count);
    Vector<double> y1 = S::load(job.totals + job.cols + at, count);
    EIGENPCA_UNROLL
    for (int i = 0; i < rows; ++i) {
      const Vector<double> a = S::load(x + i * job.row_stride + at, count) - shift;
      y0 = S::multiply_add(a, t[i][0], y0);
      y1 = S::multiply_add(a, t[i][1], y1);
    }
    S::store(job.totals + at, y0, count);
    S::store(job.totals + job.cols + at, y1, count);
    // The next rows as one run of memory, which they are unless the source has gaps.
    constexpr Index cells_per_line = kCacheLine / sizeof(Source);
    EIGENPCA_UNROLL
    for (Index cell = 0; cell < rows * S::lanes; cell += cells_per_line) {
      __builtin_prefetch(x + rows * (job.row_stride + at) + cell, 0, 2);
    }
  });
}

template <class Source>
void probe_from(const Probe& job) {
  constexpr int abreast = 4;
  Index row = 0;
  for (; row + abreast <= job.rows; row += abreast) probe_rows<Source, abreast>(job, row);
  for (; row < job.rows; ++row) probe_rows<Source, 1>(job, row);
}

inline void probe(const Probe& job) {
  job.source_is_float ? probe_from<float>(job) : probe_from<double>(job);
}

}  // namespace
}  // namespace eigenpca::kernels
