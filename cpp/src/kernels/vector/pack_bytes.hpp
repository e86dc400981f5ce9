// Packs bytes for AVX-512 VNNI: four consecutive rows of a column share one 32-bit lane.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

constexpr Index kQuadLanes = kLanes<Quad>;

// Turns the source's bytes into signed ones. Rows past the edge are loaded as this, and become 0.
inline __m512i sign_flip(const BytePack& job) {
  return _mm512_set1_epi8(static_cast<char>(job.is_signed ? 0 : 0x80));
}

// The first `count` of 64 bytes, as signed values; the rest are 0.
inline __m512i load_signed(const char* first, Index count, __m512i flip) {
  const __mmask64 mask = count >= 64 ? ~0ULL : (1ULL << count) - 1;
  return _mm512_mask_loadu_epi8(flip, mask, first) ^ flip;
}

// Interleaves four rows, 64 columns at a time. The unpack instructions work within 128-bit lanes,
// so the groups of four columns are first dealt out across those lanes.
inline void pack_byte_rows(const BytePack job) {
  const __m512i flip = sign_flip(job);
  const __m512i deal = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  const char* source = static_cast<const char*>(job.source);
  for (Index row = 0; row < job.rows; row += 4) {
    for (Index col = 0; col < job.cols; col += 4 * kQuadLanes) {
      __m512i lines[4] = {};
      EIGENPCA_UNROLL
      for (Index i = 0; i < 4; ++i) {
        if (row + i >= job.rows) continue;
        const char* first = source + (row + i) * job.row_stride + col;
        lines[i] = _mm512_permutexvar_epi32(deal, load_signed(first, job.cols - col, flip));
      }
      const __m512i pairs[4] = {
          _mm512_unpacklo_epi8(lines[0], lines[1]), _mm512_unpacklo_epi8(lines[2], lines[3]),
          _mm512_unpackhi_epi8(lines[0], lines[1]), _mm512_unpackhi_epi8(lines[2], lines[3])};
      const __m512i quads[4] = {
          _mm512_unpacklo_epi16(pairs[0], pairs[1]), _mm512_unpackhi_epi16(pairs[0], pairs[1]),
          _mm512_unpacklo_epi16(pairs[2], pairs[3]), _mm512_unpackhi_epi16(pairs[2], pairs[3])};
      EIGENPCA_UNROLL
      for (Index v = 0; v < 4; ++v) {
        const Index at = col + v * kQuadLanes;
        if (at < job.cols) _mm512_storeu_si512(cell(job.out, row / 4, at), quads[v]);
      }
    }
  }
}

// Down a contiguous column the quads are already formed, so they are transposed like floats.
inline void pack_byte_cols(const BytePack job) {
  const __m512i flip = sign_flip(job);
  for (Index col = 0; col < job.cols; col += kQuadLanes) {
    const char* source = static_cast<const char*>(job.source) + col * job.col_stride;
    const Index ahead = col + 2 * kQuadLanes <= job.cols ? kQuadLanes * job.col_stride : 0;
    for (Index row = 0; row < job.rows; row += 4 * kQuadLanes) {
      Vector<float> square[kQuadLanes];
      EIGENPCA_UNROLL
      for (Index j = 0; j < kQuadLanes; ++j) {
        const char* first = source + smaller(j, job.cols - col - 1) * job.col_stride + row;
        __builtin_prefetch(first + ahead, 0, 2);
        square[j] = _mm512_castsi512_ps(load_signed(first, job.rows - row, flip));
      }
      transpose<float>(square);
      Quad* out = cell(job.out, row / 4, col);
      EIGENPCA_UNROLL
      for (Index i = 0; i < kQuadLanes; ++i) {
        if (row + 4 * i < job.rows) _mm512_storeu_ps(out + i * kWidth<Quad>, square[i]);
      }
    }
  }
}

inline void pack_bytes(const BytePack& job) {
  job.col_stride == 1 ? pack_byte_rows(job) : pack_byte_cols(job);
  using S = Simd<Quad>;
  for (Index col = 0; col < job.cols; col += kQuadLanes) {
    Vector<Quad> sums{};
    const Quad* quads = cell(job.out, 0, col);
    for (Index row = 0; row < job.rows; row += 4, quads += kWidth<Quad>) {
      sums += S::multiply_add(S::load(quads), S::broadcast(0x01010101), Vector<Quad>{});
    }
    for (Index j = 0; j < smaller(kQuadLanes, job.cols - col); ++j) job.sums[col + j] += sums[j];
  }
}

}  // namespace
}  // namespace eigenpca::kernels
