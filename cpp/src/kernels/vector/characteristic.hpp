// A tridiagonal matrix's characteristic polynomial at many shifts, one in each lane.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

inline void characteristic(const Characteristic& given) {
  using S = Simd<double>;
  using Doubles = Vector<double>;
  using Bits = std::uint64_t __attribute__((vector_size(sizeof(Doubles))));
  constexpr int abreast = 2;  // so that no operation waits on the one before it
  constexpr std::uint64_t exponent = std::uint64_t{0x7FF} << 52;
  constexpr std::uint64_t twice_that_of_one = std::uint64_t{0x7FE} << 52;
  const Characteristic job = given;
  for (Index first = 0; first < job.count; first += abreast * S::lanes) {
    // The last two minors, and their derivatives negated.
    Doubles x[abreast], p[abreast], p_before[abreast] = {}, g[abreast] = {}, g_before[abreast] = {};
    Bits changes[abreast] = {};
    EIGENPCA_UNROLL
    for (int v = 0; v < abreast; ++v) {
      x[v] = S::load(job.shifts + first + v * S::lanes);
      p[v] = S::broadcast(1);
    }
    const auto add_row = [&](Index row) __attribute__((always_inline)) {
      const Doubles diagonal = S::broadcast(job.diagonal[row]);
      const Doubles coupling = S::broadcast(job.couplings[row]);
      EIGENPCA_UNROLL
      for (int v = 0; v < abreast; ++v) {
        const Doubles shifted = diagonal - x[v];
        const Doubles next_p = S::multiply_add(shifted, p[v], coupling * p_before[v]);
        const Doubles next_g =
            S::multiply_add(shifted, g[v], S::multiply_add(coupling, g_before[v], p[v]));
        changes[v] += (Bits(next_p) ^ Bits(p[v])) >> 63;
        p_before[v] = p[v];
        g_before[v] = g[v];
        p[v] = next_p;
        g[v] = next_g;
      }
    };
    Index row = 0;
    for (; row + kRowsPerRescaling <= job.size; row += kRowsPerRescaling) {
      EIGENPCA_UNROLL
      for (Index i = 0; i < kRowsPerRescaling; ++i) add_row(row + i);
      EIGENPCA_UNROLL
      for (int v = 0; v < abreast; ++v) {
        const auto a = Doubles(Bits(p[v]) & exponent), b = Doubles(Bits(p_before[v]) & exponent);
        const auto inverse = Doubles(twice_that_of_one - Bits(a > b ? a : b));
        p[v] *= inverse;
        g[v] *= inverse;
        p_before[v] *= inverse;
        g_before[v] *= inverse;
      }
    }
    for (; row < job.size; ++row) add_row(row);
    EIGENPCA_UNROLL
    for (int v = 0; v < abreast; ++v) {
      S::store(job.steps + first + v * S::lanes, p[v] / g[v]);
      __builtin_memcpy(job.below + first + v * S::lanes, &changes[v], sizeof(Bits));
    }
  }
}

}  // namespace
}  // namespace eigenpca::kernels
