// The integer kernels, compiled for each instruction set with and without its dot products, under
// the name EIGENPCA_KERNELS. A word's products take one or two instructions, where float32 takes
// two for a pair and four for a quad.
#include "kernels/vector/rounded_triples.hpp"

namespace eigenpca::kernels {
namespace {

// Without dot products, each product needs a register of its own. If that is one too many, the last
// vector of the right operand is read from memory for each row.
constexpr bool kIsShortOfRegisters = !kHasDotProducts && kRegisters == 16;

// One step of depth, with the left words broadcast.
template <class S, bool quads, int vectors>
EIGENPCA_INLINE void add_by_broadcast(Tile<Word, vectors>& tile, const Word* left,
                                      const Word*& right) {
  Words line[vectors];
  EIGENPCA_UNROLL
  for (int v = 0; v < vectors; ++v) {
    line[v] = load_words(right + v * S::lanes);
    if constexpr (quads && kShiftsQuads) line[v] ^= kQuadOf128;
  }
  EIGENPCA_UNROLL
  for (int i = 0; i < kTileRows; ++i) {
    if constexpr (kIsShortOfRegisters && vectors == kPanelVectors) {
      asm volatile("" : "+r"(right));  // hides that it is the same address
      line[vectors - 1] = load_words(right + (vectors - 1) * S::lanes);
    }
    const Words x = Words{} + left[i];
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      tile[i][v] = in_order(quads ? S::add_quad_products(x, line[v], tile[i][v])
                                  : S::add_pair_products(x, line[v], tile[i][v]));
    }
  }
}

// The same with the left words as the lanes of one vector.
template <class S, bool quads, int vectors>
EIGENPCA_INLINE void add_by_lane(Tile<Word, vectors>& tile, const Word* left, const Word* right) {
  static_assert(kTileRows == S::lanes);
  const Words x = load_words(left);
  EIGENPCA_UNROLL
  for (int v = 0; v < vectors; ++v) {
    const Words line = load_words(right + v * S::lanes);
    for_constants<kTileRows>([&](auto row) __attribute__((always_inline)) {
      constexpr int i = decltype(row)::value;
      if constexpr (quads) {
        tile[i][v] = S::template add_quad_products<i>(x, line, tile[i][v]);
      } else {
        tile[i][v] = S::template add_pair_products<i>(x, line, tile[i][v]);
      }
    });
  }
}

template <bool quads, int vectors>
EIGENPCA_INLINE void advance(Tile<Word, vectors>& tile, const Word* left, const Word* right,
                             Index steps, Prefetcher::Stretch ahead) {
  for (const Word* const end = right + steps * kWidth<Word>; right != end;
       right += kWidth<Word>, left += kWidth<Word>) {
    __builtin_prefetch(ahead.first, 0, 2);
    ahead.first += ahead.step;
    if constexpr (kMultipliesByLane) {
      add_by_lane<Simd<Word>, quads, vectors>(tile, left, right);
    } else {
      add_by_broadcast<Simd<Word>, quads, vectors>(tile, left, right);
    }
  }
}

// Sum is Word for exact products, and float for rounded ones, whose chunks together would overflow.
template <bool quads, class Sum, int vectors>
__attribute__((noinline)) void multiply_tile(const IntegerProduct& job, const Place& at,
                                             Prefetcher& prefetcher) {
  const Product<Word>& blocks = job.blocks;
  const Word* const left = cell(blocks.left, 0, at.row);
  const Word* const right = cell(blocks.right, 0, at.col);
  prefetch_destination(blocks, at);

  alignas(kCacheLine) Sum cells[kTileRows * kWidth<Word>];
  for (Index step = 0; step < at.steps; step += kChunkDepth) {
    Tile<Word, vectors> tile = {};
    advance<quads, vectors>(
        tile, left + step * kWidth<Word>, right + step * kWidth<Word>,
        smaller(kChunkDepth, at.steps - step),
        prefetcher.take(kChunkDepth, {reinterpret_cast<const char*>(cells), 0}));
    const auto spill_words = [&](bool adds) __attribute__((always_inline)) {
      EIGENPCA_UNROLL
      for (int i = 0; i < kTileRows; ++i) {
        EIGENPCA_UNROLL
        for (int v = 0; v < vectors; ++v) {
          Sum* const sums = cells + i * kWidth<Word> + v * kLanes<Word>;
          Words words = tile[i][v];
          if constexpr (kIsFloat<Sum>) {
            const Floats floats = __builtin_convertvector(words, Floats);
            Simd<float>::store(sums, adds ? floats + Simd<float>::load(sums) : floats);
          } else {
            if constexpr (quads && kQuads == Quads::nibbles)
              words = (words & 0xFFFF) + (words >> 16);
            if (quads && kShiftsQuads && !adds) words -= left[at.steps * kWidth<Word> + i];
            store_words(sums, adds ? words + load_words(sums) : words);
          }
        }
      }
    };
    step == 0 ? spill_words(false) : spill_words(true);
  }

  add_sums<vectors, kTileRows>(job, at, cells);
}

void product(const IntegerProduct& job) {
  static_assert(kIntegerRows / 2 <= kSlabDepth<Word>, "a tile takes a block's whole depth");
  if (job.blocks.depth == 0) return;
  for_each_tile(job.blocks, [&](auto vectors, const Place& at, Prefetcher& prefetcher) {
    constexpr int count = decltype(vectors)::value;
    if (job.rows_per_word == 4) {
      multiply_tile<kQuads != Quads::none, Word, count>(job, at, prefetcher);
    } else if (job.left_steps == nullptr) {
      multiply_tile<false, Word, count>(job, at, prefetcher);
    } else {
      multiply_tile<false, float, count>(job, at, prefetcher);
    }
  });
}

template <class S = WordPairs<>>
void product_by_triples(const IntegerProduct& job) {
  if (job.left_steps == nullptr || job.blocks.depth == 0) return product(job);
  for_each_tile<kWinogradRows, 3>(
      job.blocks, [&](auto vectors, const Place& at, Prefetcher& prefetcher) {
        multiply_rounded_tile<decltype(vectors)::value, S>(job, at, prefetcher);
      });
}

template <bool has_triples>
IntegerKernels integer_kernels() {
  IntegerKernels all{kQuads, kPairsOutrunFloats, narrow, round_to_pairs<false>, product};
  if constexpr (has_triples) {
    all.round_for_triples = round_for_triples<>;
    all.product_by_triples = product_by_triples<>;
  }
  return all;
}

}  // namespace

IntegerKernels EIGENPCA_KERNELS() { return integer_kernels<kHasWinograd && kHasDotProducts>(); }

}  // namespace eigenpca::kernels
