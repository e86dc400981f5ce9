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

// The bytes of four consecutive rows in one column, each as a signed value.
using Quad = std::int32_t;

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
};

// For each column of a packed block, in float64: sum of weight * a, sum of a^2, and largest |a|.
template <class T>
struct Tally {
  Panels<T> block;
  Index rows, cols;
  const double* weight;  // null: 1
  double* sums;
  double* squares;
  double* peaks;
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
};

// A row-major count x length matrix, and a vector to multiply it with.
template <class T>
struct MatrixVector {
  const T* matrix;
  Index count, length, stride;
  const T* vector;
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
// No running sum of a sparse product takes more terms than this. Equal terms, as ratings and counts
// give, all round the same way, so the error grows in proportion to their number.
constexpr Index kSparseTerms = 64;

// A sum for each column of B, kSparseWidthMultiple wide. It runs in `recent`, and moves on to
// `totals` each time the column has had kSparseTerms entries; so its value is totals + recent.
template <class T>
struct ColumnSums {
  T* recent;
  std::uint8_t* terms;  // how many are in `recent`
  double* totals;
};

// Two vectors R (2 x cols) are multiplied by a row-major block X as it lies, in float64:
//   t_i = weight_i (R (x_i - shift) - offset),    totals += t_i (x_i - shift)',    sums += t_i.
struct Probe {
  const void* source;
  bool source_is_float;  // else double
  Index rows, cols, row_stride;
  const double* shift;
  const double* vectors;
  const double* offset;  // 2
  const double* weight;  // null: 1
  double* totals;        // 2 x cols
  double* sums;          // 2
};

template <class T>
struct RealKernels {
  Index panel_width;
  void (*pack)(const Pack<T>&);
  void (*tally)(const Tally<T>&);
  void (*product)(const Product<T>&);
  // totals[0..count) += matrix * vector
  void (*times_vector)(const MatrixVector<T>&, double* totals);
  // totals[0..length) += matrix' * vector
  void (*transposed_times_vector)(const MatrixVector<T>&, T* totals);
  // out = B * dense. A long row's partial sums are added up with compensation.
  void (*sparse_times)(const SparseBlock<T>&, const T* dense, Index width, T* out);
  // sums += B' * dense, which is kSparseWidthMultiple wide
  void (*sparse_transposed_times)(const SparseBlock<T>&, const T* dense, const ColumnSums<T>& sums);
};

// Reads a rows x cols block of bytes as y = x - 128 (unsigned) or y = x (signed) into panels of
// ceil(rows / 4) quads, and adds each column's sum of y to sums. One of the strides is 1.
struct BytePack {
  const void* source;
  bool is_signed;
  Index rows, cols, row_stride, col_stride;
  Panels<Quad> out;
  double* sums;
};

// Exact products of bytes. The instruction takes one operand unsigned, so with a transposed left
// the product adds sum(y_left * (y_right + 128)) to the totals.
struct ByteKernels {
  Index panel_width;
  void (*pack)(const BytePack&);
  void (*product)(const Product<Quad>&);
};

struct KernelSet {
  const char* name;
  RealKernels<float> floats;
  RealKernels<double> doubles;
  ByteKernels bytes;  // null functions where the processor has no byte products
  void (*probe)(const Probe&);
};

KernelSet portable_kernels();
KernelSet avx2_kernels();
KernelSet avx512_kernels();

}  // namespace eigenpca::kernels
