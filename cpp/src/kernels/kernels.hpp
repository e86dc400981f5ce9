// The boundary between the library and the loops that are tuned for each instruction set.
//
// Only plain data crosses it. The vector kernels are one source compiled with different flags, so
// they must share no inline function with other code: the linker would keep one copy for all.
#pragma once

#include <cstddef>
#include <cstdint>

namespace eigenpca::kernels {

using Index = std::ptrdiff_t;

// Every set's panel width divides this, so a block that starts at a multiple starts a panel.
constexpr Index kPanelMultiple = 96;
// Packed blocks have space for their rows to be read in groups of this many.
constexpr Index kRowMultiple = 8;

// A packed block: its columns are cut into panels of W = panel_width, and cell (r, c) is at
//   data[(c / W) * panel_stride + r * W + c % W].
// The last panel has space for all W columns; what lies past the block's edge is never kept.
template <class T>
struct Panels {
  T* data;
  Index panel_stride;
};

// Reads a rows x cols block into panels as ((x - high) - low) * (weight * factor), where high, low
// and factor belong to the feature and weight to the sample. One of the strides, in cells, is 1.
template <class T>
struct Pack {
  const void* source;
  bool source_is_float;  // else double
  Index rows, cols, row_stride, col_stride;
  bool features_are_cols;  // else they are the rows
  const T* high;           // null: no high, low, factor or weight
  const T* low;
  const T* factor;
  const T* weight;  // null: 1
  Panels<T> out;
  // Between the rows of `out`: W for a packed block. With panels W apart, any multiple of a cache
  // line makes it a plain row-major one.
  Index out_stride;
};

// The types of cell that the kernels convert, in the order of the public enumeration Type.
enum class Cell : std::uint8_t {  // clang-format off
  boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64, float16, float32, float64,
  bfloat16
};  // clang-format on

// For each column of a packed block, in float64: sum of weight * a, sum of a^2, and largest |a|.
template <class T>
struct Tally {
  Panels<T> block;
  Index rows, cols;
  const double* weight;  // null: 1
  double* sums;
  double* squares;
  double* peaks;
  bool weighs_squares;  // sum of weight * a^2 instead
};

// Memory that will be read next: `runs` runs of `bytes` each, `stride` bytes apart.
struct Lookahead {
  const char* first;
  Index bytes, stride, runs;
};

// The rows x cols product of left and right, which is depth x cols. It is added to totals, or else
// stored in out with bias added to each row. Sums in T run over a few hundred terms at most before
// they reach the totals.
template <class T>
struct Product {
  Panels<T> left, right;
  Index rows, cols, depth;
  bool left_is_transposed;  // left is stored depth x rows; else rows x depth
  bool lower_only;          // cells with col > row may be skipped
  double* totals;
  T* out;
  const T* bias;  // null: 0
  Index stride;   // between the rows of totals or out, in cells
  Lookahead ahead;
  double gain;  // what a product of floats is multiplied by on its way to the totals
};

// Multiplies each column of a packed block by the power of two that brings its squares between 1/2
// and 2, and row 3p by -1 if bit p % 64 of `signs` is set. A column's step undoes its factor, and
// is 0 for zeros. Its cross is then the sum of cell 3p times cell 3p + 1, over the whole triples.
// A column is unfit if its squares are near the ends of T's range, or its cross is over a quarter
// of them. Unless `takes_any`, one such column makes it fail with the block unchanged. With that,
// any cross will do, and an unfit column gets an infinite step.
template <class T>
struct Balancing {
  Panels<T> block;
  Index rows, cols;
  std::uint64_t signs;
  bool takes_any;
  double* steps;
  double* crosses;
};

// The greatest depth of a balanced product that is added to totals.
constexpr Index kBalancedDepth = 288;

// What the product left' * right was before both blocks were balanced, with the same signs.
template <class T>
struct BalancedProduct {
  Product<T> blocks;
  const double *left_steps, *left_crosses;
  const double *right_steps, *right_crosses;
};

// A row-major count x length matrix, and a vector to multiply it with.
template <class T>
struct MatrixVector {
  const T* matrix;
  Index count, length, stride;
  const T* vector;
};

// The rows of a row-major matrix X, read where they lie and each less `shift`. Products with a few
// vectors do too little with a cell to repay packing it. Doubles are multiplied only as doubles.
template <class T>
struct Lines {
  const void* first;
  bool is_float;  // else double
  Index count, length, stride;
  const T* shift;  // null: 0
};

// A product of lines with a row-major `operand`, added to row-major totals. No sum in T takes more
// than 96 floats or 192 doubles.
//   dots:          totals (count x n_vectors)  += X operand',   operand: n_vectors x length
//   combinations:  totals (n_vectors x length) += operand' X,   operand: count x n_vectors
// For combinations, the operand's rows are read in groups of kRowMultiple cells.
template <class T>
struct ThinProduct {
  Lines<T> lines;
  const T* operand;
  Index n_vectors, operand_stride;
  double* totals;
  Index stride;
  Lookahead ahead;  // for dots
};

// One step of the reduction to tridiagonal form, on some rows of a symmetric matrix's lower
// triangle:   S -= u w' + w u',   then   y += the part of S v that comes from those rows.
struct Reflection {
  double* lower;
  Index stride, first_row, end_row;
  const double *u, *w, *v;
  double* y;
};

// The arrays of shifts below have space for whole groups of this many.
constexpr Index kShiftMultiple = 16;
// Minors are brought back near 1 after this many rows, in which they cannot leave float64's range.
constexpr Index kRowsPerRescaling = 6;

// For a symmetric tridiagonal T with a norm near 1, and each of some shifts x: how many eigenvalues
// lie below x, and Newton's step from x towards a root of det(T - xI).
struct Characteristic {
  const double* diagonal;
  const double* couplings;  // -T(i, i - 1)^2, from -1e-38 down; 0 for the first row
  Index size;
  const double* shifts;
  Index count;
  std::int64_t* below;
  double* steps;
};

// Rows of a sparse matrix B. Entry e is at columns[e - starts[0]] and values[e - starts[0]].
template <class T>
struct SparseBlock {
  const Index* starts;
  const std::int32_t* columns;
  const T* values;
  Index rows;
};

// The dense operands of sparse products are row-major, with a width that is a multiple of this.
constexpr Index kSparseWidthMultiple = 16;
// The terms that a running sum of a sparse product takes. Equal terms, as ratings and counts give,
// all round the same way, so the error grows in proportion to their number.
constexpr Index kSparseTerms = 64;

// The columns of a packed block that sparse rows multiply at once. Every panel width divides it.
constexpr Index kStripWidth = 48;

// How many vectors a probe in T takes at once.
template <class T>
constexpr int kProbesIn = 16 / sizeof(T);

// That many vectors R, one a row, are multiplied by the lines X, which must have a shift:
//   t_i = weight_i (R x_i - offset),    totals += t_i x_i',    sums += t_i.
template <class T>
struct Probe {
  Lines<T> lines;
  const T* vectors;
  const double* offset;
  const double* weight;  // null: 1
  T* totals;             // shaped like R
  double* sums;
};

template <class T>
struct RealKernels {
  Index panel_width;
  // out = the nearest T to each of `count` adjacent cells, which need not be aligned. True if all
  // are whole numbers, and at most 2^22 in size for floats or 2^51 for doubles; never for float16.
  bool (*convert)(const void* cells, Cell type, Index count, T* out);
  void (*pack)(const Pack<T>&);
  void (*tally)(const Tally<T>&);
  void (*product)(const Product<T>&);
  void (*dots)(const ThinProduct<T>&);
  void (*combinations)(const ThinProduct<T>&);
  void (*probe)(const Probe<T>&);
  // totals[0..count) += matrix * vector
  void (*times_vector)(const MatrixVector<T>&, double* totals);
  // totals[0..length) += matrix' * vector
  void (*transposed_times_vector)(const MatrixVector<T>&, T* totals);
  // out = B * dense. A long row's partial sums are added up with compensation.
  void (*sparse_times)(const SparseBlock<T>&, const T* dense, Index width, T* out);
  // sums += B' * dense. Both are kSparseWidthMultiple wide.
  void (*sparse_transposed_times)(const SparseBlock<T>&, const T* dense, T* sums);
  // totals += gain * B * strip, with rows that are kStripWidth long. Each sum in T is a plain one.
  void (*sparse_times_strip)(const SparseBlock<T>&, Panels<T> strip, double gain, double* totals);
  // The first is null unless such products are the quicker ones.
  bool (*balance)(const Balancing<T>&) = nullptr;
  void (*balanced_product)(const BalancedProduct<T>&) = nullptr;
};

// Small whole numbers from consecutive rows of one column: two of 16 bits, or four of 8. A block of
// words has the floats' panel width, and is read only by the kernel set that wrote it.
using Word = std::int32_t;

// The most rows that go into a block of words, which then needs space for half as many words.
constexpr Index kIntegerRows = 512;
// The words that a rounded block needs space for: its own, and a few that the kernels add.
constexpr Index kRoundedWords = kIntegerRows / 2 + kRowMultiple;
// The most that a column's squares may add up to, so that no 32-bit sum of products overflows.
constexpr double kGreatestSquares = 2147483647;

// Turns a packed block of whole numbers into words, each row times its whole weight.
struct Narrowing {
  Panels<float> block;
  Index rows, cols;
  const double* weight;  // null: 1
  int rows_per_word;
  Panels<Word> out;
};

// Rounds a packed block to pairs of 16 bits, each column times the scale that is found for it: the
// greatest of five significant bits at which no product overflows. Rows 2p and 2p + 1 are first
// turned by an angle, which leaves their scatter as it is.
struct Rounding {
  Panels<float> block;
  Index rows, cols;
  const float* turns;  // the cosine and the sine for each p; null: the angles are 0
  float* scales;
  // In squared steps, about the most that the errors of a column's faint rows come to. Beside a far
  // larger cell they span too few steps for an angle to dither them, and can err alike in all
  // columns.
  float* faint;
  Panels<Word> out;
  // Whether the block is overwritten with what rounding drops from the turned and scaled rows. An
  // odd number of rows then gains one.
  bool leaves_remainders;
};

// totals += left' * right exactly, where the depth counts words. For rounded blocks, entry (i, j)
// is multiplied by left_steps[i] * right_steps[j], and partial sums are added up in float32.
struct IntegerProduct {
  Product<Word> blocks;
  int rows_per_word;
  const double* left_steps;  // null unless the blocks are rounded
  const double* right_steps;
};

// The numbers that go four to a word.
enum class Quads : std::uint8_t {
  none,
  nibbles,  // 0 to 15
  bytes,    // -128 to 127
};

// All null where the set has no integer products.
struct IntegerKernels {
  Quads quads;
  bool rounding_pays;                // whether pairs are faster than float32
  bool (*narrow)(const Narrowing&);  // false if a number is out of range
  void (*round)(const Rounding&);
  void (*product)(const IntegerProduct&);
  // Null, or what may take the place of those two: Winograd's product, for which no cell is rounded
  // to over half of 16 bits' range.
  void (*round_for_triples)(const Rounding&) = nullptr;
  void (*product_by_triples)(const IntegerProduct&) = nullptr;
};

struct KernelSet {
  const char* name;
  RealKernels<float> floats;
  RealKernels<double> doubles;
  void (*reflect)(const Reflection&);
  void (*characteristic)(const Characteristic&);
  IntegerKernels integers;
  // Whether a product's entry has the same bits however its rows and columns are cut up.
  bool has_fixed_sums;
};

KernelSet portable_kernels();

}  // namespace eigenpca::kernels
