// From packed floats to words of small whole numbers, and from sums of those back to totals.
#pragma once

#include "kernels/convert.hpp"
#include "kernels/vector/tiles.hpp"

namespace eigenpca::kernels {
namespace {

using Floats = Vector<float>;
using Words = Vector<Word>;
using UnsignedWords = std::uint32_t __attribute__((vector_size(sizeof(Words))));

// VNNI multiplies signed bytes by unsigned ones, so the right operand is read as y + 128, and a
// block of quads ends with a row of 128 sum(y) to take off again. Nibbles are what x86 takes
// without it: kChunkDepth products of two of them fit in 15 bits, twice.
constexpr Word kQuadOf128 = static_cast<Word>(0x80808080U);

inline Words load_words(const Word* p) {
  Words words;
  __builtin_memcpy(&words, p, sizeof words);
  return words;
}

inline void store_words(Word* p, Words words) { __builtin_memcpy(p, &words, sizeof words); }

// The nearest whole numbers, as the part-th field of `bits` bits in each word.
template <int bits>
Words field(Floats numbers, int part) {
  return Words((UnsignedWords(numbers + kRounder<float>) & ((1U << bits) - 1)) << (part * bits));
}

template <int rows_per_word, class WordSimd = Simd<Word>>
bool narrow_to(const Narrowing job) {
  using S = Simd<float>;
  constexpr float least = rows_per_word == 2 ? -32767 : kQuads == Quads::bytes ? -128 : 0;
  constexpr float greatest = rows_per_word == 2 ? 32767 : kQuads == Quads::bytes ? 127 : 15;
  constexpr bool has_excess = kShiftsQuads && rows_per_word == 4;
  for (Index col = 0; col < job.cols; col += S::lanes) {
    const float* const cells = cell(job.block, 0, col);
    Word* out = cell(job.out, 0, col);
    Floats low{}, high{};
    Words excess{};
    const auto add_word = [&](Index row, Index rows) __attribute__((always_inline)) {
      Words word{};
      EIGENPCA_UNROLL
      for (int i = 0; i < rows_per_word; ++i) {
        if (i >= rows) break;
        Floats x = S::load(cells + (row + i) * kWidth<float>);
        if (job.weight != nullptr) x *= static_cast<float>(job.weight[row + i]);
        low = x < low ? x : low;
        high = x > high ? x : high;
        word |= field<32 / rows_per_word>(x, i);
      }
      store_words(out, rows_per_word == 2 ? WordSimd::arranged_pairs(word) : word);
      out += kWidth<Word>;
      if constexpr (has_excess)
        excess = WordSimd::add_quad_products(word, Words{} + kQuadOf128, excess);
    };
    Index row = 0;
    for (; row + rows_per_word <= job.rows; row += rows_per_word) add_word(row, rows_per_word);
    if (row < job.rows) add_word(row, job.rows - row);
    if (has_excess) store_words(out, excess);
    for (Index j = 0; j < smaller(S::lanes, job.cols - col); ++j) {
      if (low[j] < least || high[j] > greatest) return false;
    }
  }
  return true;
}

inline bool narrow(const Narrowing& job) {
  return job.rows_per_word == 4 ? kQuads != Quads::none && narrow_to<4>(job) : narrow_to<2>(job);
}

// A 32-bit sum takes one chunk of pairs, and by Cauchy and Schwarz stays within the product of the
// two columns' lengths there. These leave space for what rounding adds to a length and to a cell.
constexpr float kLongestChunk = 46300;
constexpr float kLargestCell = 32760;
// Squares that underflow add up to less than this.
constexpr float kLeastSquares = 0x1p-100F;
// Scales are cut to five bits, so that columns which are multiples of each other round differently,
// and so do blocks that were given different factors.
constexpr std::uint32_t kScaleBits = ~std::uint32_t{0} << 18;
// Two rows are faint if their squared steps add up to less than the first of these. At any angle
// they lie on one circle, and rounding that biases their squares by up to about the second.
constexpr float kFaintSquares = 32768;
constexpr float kFaintError = 3;

// With `halves`, two cells can be added in 16 bits.
template <bool halves>
void round_to_pairs(const Rounding& given) {
  using S = Simd<float>;
  const Rounding job = given;
  const auto larger = [](Floats a, Floats b) { return a > b ? a : b; };
  const Index pairs = (job.rows + 1) / 2;
  for (Index col = 0; col < job.cols; col += S::lanes) {
    float* const cells = cell(job.block, 0, col);
    const auto row = [&](Index index) {
      return index < job.rows ? S::load(cells + index * kWidth<float>) : Floats{};
    };
    Floats chunk = S::broadcast(kLeastSquares), pair{};  // the most that their squares add up to
    for (Index first = 0; first < pairs; first += kChunkDepth) {
      Floats sum{};
      for (Index p = first; p < smaller(first + kChunkDepth, pairs); ++p) {
        const Floats a = row(2 * p), b = row(2 * p + 1);
        const Floats squares = S::multiply_add(a, a, b * b);
        sum += squares;
        pair = larger(pair, squares);
      }
      chunk = larger(chunk, sum);
    }
    constexpr float ratio = kLongestChunk / kLargestCell * (halves ? 2 : 1);
    const Floats bound = larger(chunk, pair * (ratio * ratio));
    Floats scale{};
    for (Index j = 0; j < S::lanes; ++j) scale[j] = kLongestChunk / __builtin_sqrtf(bound[j]);
    scale = Floats(UnsignedWords(scale) & kScaleBits);
    S::store(job.scales + col, scale, job.cols - col);

    Word* const out = cell(job.out, 0, col);
    Floats faint{};
    for (Index p = 0; p < pairs; ++p) {
      const Floats a = row(2 * p) * scale, b = row(2 * p + 1) * scale;
      const Floats squares = S::multiply_add(a, a, b * b);
      faint += squares < 1               ? kFaintError * squares
               : squares < kFaintSquares ? S::broadcast(kFaintError)
                                         : Floats{};
      const Floats cosine = S::broadcast(job.turns != nullptr ? job.turns[2 * p] : 1),
                   sine = S::broadcast(job.turns != nullptr ? job.turns[2 * p + 1] : 0);
      const Floats turned[] = {S::multiply_add(cosine, a, sine * b),
                               S::multiply_add(cosine, b, -(sine * a))};
      const Words word = field<16>(turned[0], 0) | field<16>(turned[1], 1);
      store_words(out + p * kWidth<Word>, Simd<Word>::arranged_pairs(word));
      for (int i = 0; job.leaves_remainders && i < 2; ++i) {
        const Floats nearest = (turned[i] + kRounder<float>)-kRounder<float>;
        S::store(cells + (2 * p + i) * kWidth<float>, turned[i] - nearest);
      }
    }
    S::store(job.faint + col, faint, job.cols - col);
  }
}

// Adds a tile's sums to the totals: floats are of rounded blocks, and are multiplied by their
// steps.
template <int vectors, int height, class Sum>
EIGENPCA_INLINE void add_sums(const IntegerProduct& job, const Place& at, const Sum* cells) {
  using D = Simd<double>;
  const Product<Word>& blocks = job.blocks;
  add_to_totals<Word, vectors>(blocks.totals + at.row * blocks.stride + at.col, blocks.stride,
                               smaller(height, blocks.rows - at.row), at.cols,
                               [&](Index i, Index j) {
                                 const Vector<double> sums = D::load(cells + i * kWidth<Word> + j);
                                 if constexpr (!kIsFloat<Sum>) return sums;
                                 return sums * D::load(job.right_steps + at.col + j, at.cols - j) *
                                        job.left_steps[at.row + i];
                               });
}

}  // namespace
}  // namespace eigenpca::kernels
