// Winograd's product of rounded blocks. It is exact, since 32-bit sums wrap around. A block's words
// are followed by a row for each chunk, with the sums of word 3p times word 3p + 1 there.
#pragma once

#include "kernels/vector/narrow.hpp"
#include "kernels/vector/winograd.hpp"

namespace eigenpca::kernels {
namespace {

static_assert(kIntegerRows / 2 + kIntegerRows / 2 / kChunkDepth <= kRoundedWords);

template <class WordSimd = Simd<Word>>
struct WordPairs {
  using Halves = std::uint16_t __attribute__((vector_size(sizeof(Words))));
  static constexpr Index lanes = kLanes<Word>;

  static Words load(const Word* p) { return load_words(p); }
  static Words broadcast_from(const Word* p) { return Words{} + *p; }
  static Words add(Words a, Words b) { return Words(Halves(a) + Halves(b)); }
  static Words multiply_add(Words a, Words b, Words c) {
    return WordSimd::add_pair_products(a, b, c);
  }
};

template <class S = WordPairs<>>
void round_for_triples(const Rounding& job) {
  round_to_pairs<true>(job);
  const Index depth = (job.rows + 1) / 2;
  for (Index col = 0; col < job.cols; col += S::lanes) {
    Word* const words = cell(job.out, 0, col);
    const auto at = [&](Index row) { return words + row * kWidth<Word>; };
    for (Index first = 0; first < depth; first += kChunkDepth) {
      Words crosses{};
      for (Index p = first; p + 3 <= smaller(first + kChunkDepth, depth); p += 3)
        crosses = S::multiply_add(S::load(at(p)), S::load(at(p + 1)), crosses);
      store_words(at(depth + first / kChunkDepth), crosses);
    }
  }
}

template <int vectors, class S = WordPairs<>>
__attribute__((noinline)) void multiply_rounded_tile(const IntegerProduct& job, const Place& at,
                                                     Prefetcher& prefetcher) {
  constexpr Index down = kWidth<Word>;
  const Word* const left = cell(job.blocks.left, 0, at.row);
  const Word* const right = cell(job.blocks.right, 0, at.col);
  prefetch_destination<Word, kWinogradRows>(job.blocks, at);

  alignas(kCacheLine) float cells[kWinogradRows * down];
  for (Index first = 0; first < at.steps; first += kChunkDepth) {
    const Index steps = smaller(kChunkDepth, at.steps - first);
    const Index crosses = (at.steps + first / kChunkDepth) * down;
    Tile<Word, vectors, kWinogradRows> tile;
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const UnsignedWords negated = -UnsignedWords(S::load(right + crosses + v * S::lanes));
      EIGENPCA_UNROLL
      for (int i = 0; i < kWinogradRows; ++i)
        tile[i][v] = Words(negated - UnsignedWords(S::broadcast_from(left + crosses + i)));
    }
    advance_by_triples<S, Word, vectors>(
        tile, left + first * down, right + first * down, steps,
        prefetcher.take(steps / 3 + 1, {reinterpret_cast<const char*>(cells), 0}));
    Tile<float, vectors, kWinogradRows> floats;
    EIGENPCA_UNROLL
    for (int i = 0; i < kWinogradRows; ++i) {
      EIGENPCA_UNROLL
      for (int v = 0; v < vectors; ++v) floats[i][v] = __builtin_convertvector(tile[i][v], Floats);
    }
    first == 0 ? spill<float, vectors>(floats, cells, false)
               : spill<float, vectors>(floats, cells, true);
  }
  add_sums<vectors, kWinogradRows>(job, at, cells);
}

}  // namespace
}  // namespace eigenpca::kernels
