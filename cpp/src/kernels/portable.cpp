// Every kernel in plain Eigen: what runs where there is no tuned set, and what defines them all.
#include <Eigen/Core>
#include <algorithm>

#include "kernels/convert.hpp"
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
      Eigen::Map<Row<T>> a(piece(job.out, 0, col, 1, cols).data() + row * job.out_stride, cols);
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
      const double weight = job.weight != nullptr ? job.weight[row] : 1;
      sums += a * weight;
      squares += a * (job.weighs_squares ? weight : 1) * a;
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
          Strided<double>(job.totals + corner, rows, cols, stride) +=
              (sizeof(T) == sizeof(float) ? job.gain : 1) * tile.template cast<double>();
          tile.setZero();
        }
      }
      if (job.totals != nullptr) continue;
      if (job.bias != nullptr) tile.rowwise() += ConstRow<T>(job.bias + col, cols).matrix();
      Strided<T>(job.out + corner, rows, cols, stride) = tile;
    }
  }
}

// out = the lines' cells from (row, col) on, less the shift.
template <class T, class Out>
void read_lines(const Lines<T>& lines, Index row, Index col, Out&& out) {
  const auto read = [&](const auto* first) {
    using Source = std::decay_t<decltype(*first)>;
    out = Eigen::Map<const Dense<Source>, 0, Eigen::OuterStride<>>(
              first + row * lines.stride + col, out.rows(), out.cols(),
              Eigen::OuterStride<>(lines.stride))
              .template cast<T>();
  };
  lines.is_float ? read(static_cast<const float*>(lines.first))
                 : read(static_cast<const double*>(lines.first));
  if (lines.shift != nullptr) out.rowwise() -= ConstRow<T>(lines.shift + col, out.cols()).matrix();
}

template <class T, bool takes_dots>
void thin_product(const ThinProduct<T>& job) {
  using Operand = Eigen::Map<const Dense<T>, 0, Eigen::OuterStride<>>;
  constexpr Index side = kPanelMultiple;
  const Lines<T>& lines = job.lines;
  const Eigen::OuterStride<> across(job.operand_stride), stride(job.stride);
  Dense<T> scratch(std::min(side, lines.count), std::min(side, lines.length));
  for (Index row = 0; row < lines.count; row += side) {
    const Index rows = std::min(side, lines.count - row);
    for (Index col = 0; col < lines.length; col += side) {
      const Index cols = std::min(side, lines.length - col);
      auto tile = scratch.topLeftCorner(rows, cols);
      read_lines(lines, row, col, tile);
      if constexpr (takes_dots) {
        const Dense<T> sums =
            tile * Operand(job.operand + col, job.n_vectors, cols, across).transpose();
        Strided<double>(job.totals + row * job.stride, rows, job.n_vectors, stride) +=
            sums.template cast<double>();
      } else {
        const Operand operand(job.operand + row * job.operand_stride, rows, job.n_vectors, across);
        const Dense<T> sums = operand.transpose() * tile;
        Strided<double>(job.totals + col, job.n_vectors, cols, stride) +=
            sums.template cast<double>();
      }
    }
  }
}

void reflect(const Reflection& job) {
  for (Index i = job.first_row; i < job.end_row; ++i) {
    Eigen::Map<Row<double>> row(job.lower + i * job.stride, i + 1);
    row -= job.u[i] * ConstRow<double>(job.w, i + 1) + job.w[i] * ConstRow<double>(job.u, i + 1);
    job.y[i] += (row * ConstRow<double>(job.v, i + 1)).sum();
    Eigen::Map<Row<double>>(job.y, i) += job.v[i] * row.head(i);
  }
}

// With p_i the leading minor of i rows, p_i = (T_ii - x) p_(i-1) - T(i, i - 1)^2 p_(i-2).
void characteristic(const Characteristic& job) {
  using Lanes = Eigen::Array<double, 4, 1>;
  for (Index first = 0; first < job.count; first += Lanes::SizeAtCompileTime) {
    const Lanes x = Lanes::Map(job.shifts + first);
    // The last two minors, and their derivatives negated.
    Lanes p = Lanes::Ones(), p_before = Lanes::Zero(), g = p_before, g_before = p_before;
    Eigen::Array<std::int64_t, 4, 1> changes = decltype(changes)::Zero();
    for (Index row = 0; row < job.size; ++row) {
      const Lanes shifted = job.diagonal[row] - x;
      g_before = shifted * g + (job.couplings[row] * g_before + p);
      p_before = shifted * p + job.couplings[row] * p_before;
      p.swap(p_before);
      g.swap(g_before);
      changes += ((p < 0) != (p_before < 0)).cast<std::int64_t>();
      if (row % kRowsPerRescaling != 0) continue;
      const Lanes inverse = p.abs().max(p_before.abs()).inverse();
      for (Lanes* each : {&p, &p_before, &g, &g_before}) *each *= inverse;
    }
    Lanes::Map(job.steps + first) = p / g;
    std::copy(changes.begin(), changes.end(), job.below + first);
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
void sparse_times_strip(const SparseBlock<T>& block, Panels<T> strip, double gain, double* totals) {
  static_assert(kWidth == kStripWidth);
  using Lanes = Eigen::Array<T, 1, kStripWidth>;
  for (Index row = 0, entry = 0; row < block.rows; ++row) {
    Lanes sum = Lanes::Zero();
    for (; entry < block.starts[row + 1] - block.starts[0]; ++entry)
      sum += block.values[entry] * Lanes::Map(strip.data + block.columns[entry] * kWidth);
    Row<double>::Map(totals + row * kStripWidth, kStripWidth) += gain * sum.template cast<double>();
  }
}

template <class T>
void sparse_transposed_times(const SparseBlock<T>& block, const T* dense, T* sums) {
  constexpr Index width = kSparseWidthMultiple;
  using Lanes = Eigen::Array<T, 1, width>;
  for (Index row = 0, entry = 0; row < block.rows; ++row) {
    const Lanes line = Lanes::Map(dense + row * width);
    for (; entry < block.starts[row + 1] - block.starts[0]; ++entry) {
      Lanes::Map(sums + block.columns[entry] * width) += block.values[entry] * line;
    }
  }
}

template <class T>
void probe(const Probe<T>& job) {
  const Index cols = job.lines.length;
  Row<T> x(cols);
  for (Index row = 0; row < job.lines.count; ++row) {
    read_lines(job.lines, row, 0, x.matrix());
    for (Index p = 0; p < kProbesIn<T>; ++p) {
      const double product = (x * ConstRow<T>(job.vectors + p * cols, cols)).sum();
      const auto t =
          static_cast<T>((job.weight != nullptr ? job.weight[row] : 1) * (product - job.offset[p]));
      Eigen::Map<Row<T>>(job.totals + p * cols, cols) += t * x;
      job.sums[p] += t;
    }
  }
}

template <class T>
RealKernels<T> real_kernels() {
  return {kWidth,
          convert<T>,
          pack<T>,
          tally<T>,
          product<T>,
          thin_product<T, true>,
          thin_product<T, false>,
          probe<T>,
          times_vector<T>,
          transposed_times_vector<T>,
          sparse_times<T>,
          sparse_transposed_times<T>,
          sparse_times_strip<T>};
}

}  // namespace

KernelSet portable_kernels() {
  return {"portable", real_kernels<float>(), real_kernels<double>(), reflect, characteristic, {},
          false};
}

}  // namespace eigenpca::kernels
