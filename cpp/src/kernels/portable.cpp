// Every kernel in plain Eigen: what runs where there is no tuned set, and what defines them all.
#include <Eigen/Core>
#include <algorithm>

#include "kernels/kernels.hpp"

namespace eigenpca::kernels {
namespace {

// Wider panels multiply a little faster, but a few long vectors are padded to a whole one.
constexpr Index kWidth = kPanelMultiple / 2;

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Strided = Eigen::Map<Dense<T>, 0, Eigen::OuterStride<>>;
template <class T>
using Row = Eigen::Array<T, 1, Eigen::Dynamic>;
template <class T>
using ConstRow = Eigen::Map<const Row<T>>;

// The rows x cols piece at (row, col) of a packed block, within one panel.
template <class T>
Strided<T> piece(const Panels<T>& block, Index row, Index col, Index rows, Index cols) {
  return {block.data + col / kWidth * block.panel_stride + row * kWidth, rows, cols,
          Eigen::OuterStride<>(kWidth)};
}

template <class T, class Source>
void pack_from(const Pack<T>& job) {
  using Line = Eigen::Map<const Row<Source>, 0, Eigen::InnerStride<>>;
  for (Index col = 0; col < job.cols; col += kWidth) {
    const Index cols = std::min(kWidth, job.cols - col);
    const auto across = [&](const T* values) { return ConstRow<T>(values + col, cols); };
    for (Index row = 0; row < job.rows; ++row) {
      const Source* first =
          static_cast<const Source*>(job.source) + row * job.row_stride + col * job.col_stride;
      Eigen::Map<Row<T>> a(piece(job.out, row, col, 1, cols).data(), cols);
      a = Line(first, cols, Eigen::InnerStride<>(job.col_stride)).template cast<T>();
      if (job.high == nullptr) continue;
      if (job.features_are_cols) {
        const T weight = job.weight != nullptr ? job.weight[row] : 1;
        a = ((a - across(job.high)) - across(job.low)) * (across(job.factor) * weight);
      } else if (job.weight != nullptr) {
        a = ((a - job.high[row]) - job.low[row]) * (across(job.weight) * job.factor[row]);
      } else {
        a = ((a - job.high[row]) - job.low[row]) * job.factor[row];
      }
    }
  }
}

template <class T>
void pack(const Pack<T>& job) {
  job.source_is_float ? pack_from<T, float>(job) : pack_from<T, double>(job);
}

template <class T>
void tally(const Tally<T>& job) {
  for (Index col = 0; col < job.cols; col += kWidth) {
    const Index cols = std::min(kWidth, job.cols - col);
    Eigen::Map<Row<double>> sums(job.sums + col, cols);
    Eigen::Map<Row<double>> squares(job.squares + col, cols);
    Eigen::Map<Row<double>> peaks(job.peaks + col, cols);
    sums = squares = peaks = Row<double>::Zero(cols);
    for (Index row = 0; row < job.rows; ++row) {
      const ConstRow<T> packed(piece(job.block, row, col, 1, cols).data(), cols);
      const auto& a = packed.template cast<double>();
      sums += a * (job.weight != nullptr ? job.weight[row] : 1.0);
      squares += a.square();
      peaks = peaks.max(a.abs());
    }
  }
}

template <class T>
void product(const Product<T>& job) {
  Dense<T> scratch(std::min(kWidth, job.rows), std::min(kWidth, job.cols));
  for (Index row = 0; row < job.rows; row += kWidth) {
    const Index rows = std::min(kWidth, job.rows - row);
    const Index last_col = job.lower_only ? std::min(job.cols, row + rows) : job.cols;
    for (Index col = 0; col < last_col; col += kWidth) {
      const Index cols = std::min(kWidth, last_col - col);
      const Index corner = row * job.stride + col;
      const Eigen::OuterStride<> stride(job.stride);
      auto tile = scratch.topLeftCorner(rows, cols);
      tile.setZero();
      for (Index step = 0; step < job.depth; step += kWidth) {
        const Index depth = std::min(kWidth, job.depth - step);
        const auto right = piece(job.right, step, col, depth, cols);
        if (job.left_is_transposed) {
          tile.noalias() += piece(job.left, step, row, depth, rows).transpose() * right;
        } else {
          tile.noalias() += piece(job.left, row, step, rows, depth) * right;
        }
        if (job.totals != nullptr) {
          Strided<double>(job.totals + corner, rows, cols, stride) += tile.template cast<double>();
          tile.setZero();
        }
      }
      if (job.totals != nullptr) continue;
      if (job.bias != nullptr) tile.rowwise() += ConstRow<T>(job.bias + col, cols).matrix();
      Strided<T>(job.out + corner, rows, cols, stride) = tile;
    }
  }
}

template <class T>
void times_vector(const MatrixVector<T>& job, double* totals) {
  const ConstRow<T> vector(job.vector, job.length);
  for (Index i = 0; i < job.count; ++i) {
    totals[i] += (ConstRow<T>(job.matrix + i * job.stride, job.length) * vector).sum();
  }
}

template <class T>
void transposed_times_vector(const MatrixVector<T>& job, T* totals) {
  Eigen::Map<Row<T>> sum(totals, job.length);
  for (Index i = 0; i < job.count; ++i) {
    sum += job.vector[i] * ConstRow<T>(job.matrix + i * job.stride, job.length);
  }
}

template <class T>
void sparse_times(const SparseBlock<T>& block, const T* dense, Index width, T* out) {
  using Lanes = Eigen::Array<T, 1, kSparseWidthMultiple>;
  for (Index row = 0; row < block.rows; ++row) {
    const Index end = block.starts[row + 1] - block.starts[0];
    for (Index col = 0; col < width; col += kSparseWidthMultiple) {
      Lanes sum = Lanes::Zero();
      Lanes part = Lanes::Zero();  // begins with what the sum has dropped so far (Kahan)
      for (Index entry = block.starts[row] - block.starts[0]; entry < end;) {
        for (const Index stop = std::min(end, entry + kSparseTerms); entry < stop; ++entry) {
          part += block.values[entry] * Lanes::Map(dense + block.columns[entry] * width + col);
        }
        const Lanes grown = sum + part;
        part -= grown - sum;
        sum = grown;
      }
      Lanes::Map(out + row * width + col) = sum;
    }
  }
}

template <class T>
void sparse_transposed_times(const SparseBlock<T>& block, const T* dense,
                             const ColumnSums<T>& sums) {
  constexpr Index width = kSparseWidthMultiple;
  using Lanes = Eigen::Array<T, 1, width>;
  for (Index row = 0, entry = 0; row < block.rows; ++row) {
    const Lanes line = Lanes::Map(dense + row * width);
    for (; entry < block.starts[row + 1] - block.starts[0]; ++entry) {
      const Index column = block.columns[entry];
      auto recent = Lanes::Map(sums.recent + column * width);
      recent += block.values[entry] * line;
      if (++sums.terms[column] < kSparseTerms) continue;
      Eigen::Array<double, 1, width>::Map(sums.totals + column * width) +=
          recent.template cast<double>();
      recent.setZero();
      sums.terms[column] = 0;
    }
  }
}

template <class Source>
void probe_from(const Probe& job) {
  for (Index row = 0; row < job.rows; ++row) {
    const ConstRow<Source> x(static_cast<const Source*>(job.source) + row * job.row_stride,
                             job.cols);
    const auto shifted = x.template cast<double>() - ConstRow<double>(job.shift, job.cols);
    for (Index p = 0; p < 2; ++p) {
      const double product =
          (shifted * ConstRow<double>(job.vectors + p * job.cols, job.cols)).sum();
      const double t = (job.weight != nullptr ? job.weight[row] : 1) * (product - job.offset[p]);
      Eigen::Map<Row<double>>(job.totals + p * job.cols, job.cols) += t * shifted;
      job.sums[p] += t;
    }
  }
}

void probe(const Probe& job) {
  job.source_is_float ? probe_from<float>(job) : probe_from<double>(job);
}

template <class T>
RealKernels<T> real_kernels() {
  return {kWidth,          pack<T>,
          tally<T>,        product<T>,
          times_vector<T>, transposed_times_vector<T>,
          sparse_times<T>, sparse_transposed_times<T>};
}

}  // namespace

KernelSet portable_kernels() {
  return {"portable", real_kernels<float>(), real_kernels<double>(), {}, probe};
}

}  // namespace eigenpca::kernels
