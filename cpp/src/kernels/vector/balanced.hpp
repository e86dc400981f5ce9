// Winograd's product of floats or doubles, and the balancing that it needs.
#pragma once

#include "kernels/vector/winograd.hpp"

namespace eigenpca::kernels {
namespace {

// Float32 sums start afresh after this depth, which is whole triples.
constexpr Index kWinogradChunk = 66;
// A column with a larger cross, over its squares, lies mostly in two adjacent rows. A scatter's
// sums could then be far larger off the diagonal than on it, where their errors are measured.
constexpr double kMostCross = 0.25;

template <class T>
struct Reals : Simd<T> {
  static Vector<T> add(Vector<T> a, Vector<T> b) { return a + b; }
};

inline double sign_of(std::uint64_t signs, Index row) {
  return (signs >> (row / 3 % 64) & 1) != 0 ? -1 : 1;
}

// The squares and the crosses of some vectors of columns, in float64. Only zeros have squares of 0.
template <class T, int vectors>
void measure_columns(const Balancing<T>& job, Index col) {
  using D = Simd<double>;
  Vector<double> squares[3][vectors] = {}, crosses[vectors] = {}, peaks[vectors] = {};
  const T* const cells = cell(job.block, 0, col);
  for (Index row = 0; row < job.rows; row += 3) {
    const bool is_whole = row + 3 <= job.rows;
    const Vector<double> sign = D::broadcast(sign_of(job.signs, row));
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      Vector<double> a[3] = {};
      EIGENPCA_UNROLL
      for (int i = 0; i < 3; ++i) {
        if (is_whole || row + i < job.rows)
          a[i] = D::load(cells + (row + i) * kWidth<T> + v * D::lanes);
        squares[i][v] = D::multiply_add(a[i], a[i], squares[i][v]);
        if constexpr (!kIsFloat<T>) peaks[v] = D::larger_magnitude(peaks[v], a[i]);
      }
      if (is_whole) crosses[v] = D::multiply_add(sign * a[0], a[1], crosses[v]);
    }
  }
  EIGENPCA_UNROLL
  for (int v = 0; v < vectors; ++v) {
    const Index at = col + v * D::lanes;
    const Vector<double> all = squares[0][v] + squares[1][v] + squares[2][v];
    D::store(job.steps + at, all == 0 ? peaks[v] : all, job.cols - at);
    D::store(job.crosses + at, crosses[v], job.cols - at);
  }
}

// The power of two whose square lies within a factor of two of this positive number.
inline double nearest_root(double squares) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &squares, sizeof bits);
  bits = ((bits >> 53) + 512) << 52;
  __builtin_memcpy(&squares, &bits, sizeof bits);
  return squares;
}

template <class T>
bool balance(const Balancing<T>& given) {
  using S = Simd<T>;
  const Balancing<T> job = given;
  for (Index col = 0; col < job.cols; col += kWidth<double>) {
    with_vectors_for<double>(job.cols - col, [&](auto vectors) {
      measure_columns<T, decltype(vectors)::value>(job, col);
    });
  }
  // Within this, the product of two steps is far inside T's range.
  constexpr double reach = kIsFloat<T> ? 0x1p100 : 0x1p400;
  for (Index j = 0; j < job.cols; ++j) {
    const double squares = job.steps[j];
    const bool is_in_range = squares == 0 || (squares > 1 / reach && squares < reach);
    if (!job.takes_any && (!is_in_range || __builtin_fabs(job.crosses[j]) > kMostCross * squares))
      return false;
    if (!is_in_range) job.steps[j] = __builtin_inf();
  }
  for (Index col = 0; col < job.cols; col += kWidth<T>) {
    alignas(kCacheLine) T scales[kWidth<T>] = {};
    for (Index j = col; j < smaller(col + kWidth<T>, job.cols); ++j) {
      double& step = job.steps[j];
      if (step > 0 && step < reach) step = nearest_root(step);
      const double scale = step > 0 ? 1 / step : 0;
      job.crosses[j] *= scale * scale;
      scales[j - col] = static_cast<T>(scale);
    }
    T* const panel = cell(job.block, 0, col);
    const auto scale_row = [&](Index row, T sign) __attribute__((always_inline)) {
      EIGENPCA_UNROLL
      for (Index j = 0; j < kWidth<T>; j += S::lanes) {
        T* const cells = panel + row * kWidth<T> + j;
        S::store(cells, S::load(cells) * (S::load(scales + j) * sign));
      }
    };
    for (Index row = 0; row < job.rows; row += 3) {
      scale_row(row, static_cast<T>(sign_of(job.signs, row)));
      for (Index i = row + 1; i < smaller(row + 3, job.rows); ++i) scale_row(i, 1);
    }
  }
  return true;
}

// Takes the crosses from the sums in `cells`, and undoes the balancing.
template <class T, int vectors>
EIGENPCA_INLINE void deliver_balanced(const BalancedProduct<T>& job, const Place& at,
                                      const T* cells, Index cols) {
  const Product<T>& blocks = job.blocks;
  const Index rows = smaller(kWinogradRows, blocks.rows - at.row);
  const Index corner = at.row * blocks.stride + at.col;
  const double* const left_steps = job.left_steps + at.row;
  const double* const left_crosses = job.left_crosses + at.row;
  const double* const right_steps = job.right_steps + at.col;
  const double* const right_crosses = job.right_crosses + at.col;
  if (blocks.totals != nullptr) {
    using D = Simd<double>;
    const double gain = blocks.gain;
    add_to_totals<T, vectors>(
        blocks.totals + corner, blocks.stride, rows, cols, [&](Index i, Index j) {
          const Vector<double> crosses = D::load(right_crosses + j, cols - j) + left_crosses[i];
          return (D::load(cells + i * kWidth<T> + j) - crosses) *
                 (D::load(right_steps + j, cols - j) * (gain * left_steps[i]));
        });
    return;
  }
  using S = Simd<T>;
  EIGENPCA_UNROLL
  for (Index j = 0; j < vectors * S::lanes; j += S::lanes) {
    const Vector<T> steps = S::load(right_steps + j, cols - j);
    const Vector<T> crosses = S::load(right_crosses + j, cols - j);
    const Vector<T> bias =
        blocks.bias != nullptr ? S::load(blocks.bias + at.col + j, cols - j) : Vector<T>{};
    T* out = blocks.out + corner + j;
    for (Index i = 0; i < rows; ++i, out += blocks.stride) {
      const Vector<T> sums =
          S::load(cells + i * kWidth<T> + j) - (crosses + static_cast<T>(left_crosses[i]));
      S::store(out, S::multiply_add(sums, steps * static_cast<T>(left_steps[i]), bias), cols - j);
    }
  }
}

template <class T, int vectors>
__attribute__((noinline)) void multiply_balanced_tile(const BalancedProduct<T>& job,
                                                      const Place& at, Prefetcher& prefetcher) {
  const T* const left = cell(job.blocks.left, 0, at.row);
  const T* const right = cell(job.blocks.right, 0, at.col);
  prefetch_destination<T, kWinogradRows>(job.blocks, at);

  alignas(kCacheLine) T cells[kWinogradRows * kWidth<T>];
  const Index run = kIsFloat<T> ? kWinogradChunk : at.steps;
  for (Index first = 0; first < at.steps; first += run) {
    const Index steps = smaller(run, at.steps - first);
    Tile<T, vectors, kWinogradRows> tile = {};
    advance_by_triples<Reals<T>, T, vectors>(
        tile, left + first * kWidth<T>, right + first * kWidth<T>, steps,
        prefetcher.take(steps / 3 + 1, {reinterpret_cast<const char*>(cells), 0}));
    first == 0 ? spill<T, vectors>(tile, cells, false) : spill<T, vectors>(tile, cells, true);
  }
  constexpr Index full = vectors * kLanes<T>;
  at.cols == full ? deliver_balanced<T, vectors>(job, at, cells, full)
                  : deliver_balanced<T, vectors>(job, at, cells, at.cols);
}

template <class T>
void balanced_product(const BalancedProduct<T>& job) {
  static_assert(kWidth<T> % kWinogradRows == 0 && kBalancedDepth <= kSlabDepth<T>);
  if (job.blocks.depth == 0) return;
  for_each_tile<kWinogradRows, 3>(
      job.blocks, [&](auto vectors, const Place& at, Prefetcher& prefetcher) {
        multiply_balanced_tile<T, decltype(vectors)::value>(job, at, prefetcher);
      });
}

}  // namespace
}  // namespace eigenpca::kernels
