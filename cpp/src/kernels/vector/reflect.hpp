// A rank-two update of a symmetric matrix and its product with a vector, in one pass over it.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

template <int rows>
void reflect_rows(const Reflection job, Index first) {
  using S = Simd<double>;
  double* const lines = job.lower + first * job.stride;
  const Index end = first / S::lanes * S::lanes;
  Vector<double> minus_u[rows], minus_w[rows], v[rows], dots[rows] = {};
  EIGENPCA_UNROLL
  for (int i = 0; i < rows; ++i) {
    minus_u[i] = S::broadcast(-job.u[first + i]);
    minus_w[i] = S::broadcast(-job.w[first + i]);
    v[i] = S::broadcast(job.v[first + i]);
  }
  for (Index at = 0; at < end; at += S::lanes) {
    // Each stage takes all the rows, so that no operation waits on the one before it.
    Vector<double> a[rows];
    const Vector<double> u = S::load(job.u + at);
    EIGENPCA_UNROLL
    for (int i = 0; i < rows; ++i)
      a[i] = S::multiply_add(minus_w[i], u, S::load(lines + i * job.stride + at));
    const Vector<double> w = S::load(job.w + at);
    EIGENPCA_UNROLL
    for (int i = 0; i < rows; ++i) a[i] = S::multiply_add(minus_u[i], w, a[i]);
    const Vector<double> x = S::load(job.v + at);
    Vector<double> y[2] = {S::load(job.y + at)};
    EIGENPCA_UNROLL
    for (int i = 0; i < rows; ++i) {
      S::store(lines + i * job.stride + at, a[i]);
      dots[i] = S::multiply_add(a[i], x, dots[i]);
      y[i % 2] = S::multiply_add(a[i], v[i], y[i % 2]);
    }
    S::store(job.y + at, y[0] + y[1]);
  }
  // The cells next to the diagonal, and on it.
  EIGENPCA_UNROLL
  for (int i = 0; i < rows; ++i) {
    const Index row = first + i;
    double* const cells = lines + i * job.stride;
    const double u = job.u[row], w = job.w[row], x = job.v[row];
    double dot = S::sum(dots[i]);
    for (Index col = end; col < row; ++col) {
      const double a = cells[col] -= u * job.w[col] + w * job.u[col];
      dot += a * job.v[col];
      job.y[col] += a * x;
    }
    cells[row] -= 2 * u * w;
    job.y[row] += dot + cells[row] * x;
  }
}

inline void reflect(const Reflection& job) {
  constexpr int abreast = 4;
  Index row = job.first_row;
  for (; row + abreast <= job.end_row; row += abreast) reflect_rows<abreast>(job, row);
  for (; row < job.end_row; ++row) reflect_rows<1>(job, row);
}

}  // namespace
}  // namespace eigenpca::kernels
