// One row at a time, in chunks on the stack: the latency that a service sees.
#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/dispatch.hpp"
#include "model/mapping.hpp"
#include "model/output.hpp"
#include "platform/lapack_gate.hpp"

namespace eigenpca {
namespace {

constexpr int kChunk = 10 * kernels::kPanelMultiple;
// A row is bound by reading the components, and takes as long as this many of a larger batch.
constexpr Index kRowCost = 4;

template <class T>
struct alignas(64) Chunk {
  auto first(Index count) { return Eigen::Map<Eigen::Array<T, 1, Eigen::Dynamic>>(cells, count); }
  T cells[kChunk];
};

auto part_of(const Vector& values, Span span) {
  return values.segment(span.first, span.count).transpose().array();
}

// The components that cross these columns.
template <class T>
kernels::MatrixVector<T> block_of(const ModelState& model, Span components, Span cols,
                                  const T* vector) {
  const T* matrix = nullptr;
  Index stride = model.cols();
  if constexpr (std::is_same_v<T, float>) {
    const Plain<float>& copy = model.float_copy().components;
    matrix = copy.data();
    stride = copy.stride();
  } else {
    matrix = model.components.data();
  }
  return {matrix + components.first * stride + cols.first, components.count, cols.count, stride,
          vector};
}

void standardise(const ModelState& model, const Line& line, Span cols, Chunk<double>& x) {
  read_line(line, cols.count, x.cells);
  x.first(cols.count) -= part_of(model.mean, cols);
  if (!is_exact_in_double(line.type)) {
    Chunk<double> remainders;
    read_line(line, cols.count, remainders.cells, Part::remainder);
    x.first(cols.count) += remainders.first(cols.count);
  }
  x.first(cols.count) *= part_of(model.centring.factor, cols);
}

// A packed block of one row, with no gap between its panels, is a plain array.
void standardise(const ModelState& model, const Line& line, Span cols, Chunk<float>& x) {
  const auto& floats = kernels::active<float>();
  const FloatCopy& copy = model.float_copy();
  const bool is_plain = line.type == Type::float32 && line.stride == sizeof(float) &&
                        !line.byte_swapped &&
                        reinterpret_cast<std::uintptr_t>(line.first) % sizeof(float) == 0;
  if (!is_plain) read_line(line, cols.count, x.cells);
  floats.pack({is_plain ? line.first : x.cells,
               true,
               1,
               cols.count,
               0,
               1,
               true,
               copy.high.data() + cols.first,
               &copy.low[cols.first],
               &copy.factor[cols.first],
               nullptr,
               {x.cells, floats.panel_width},
               floats.panel_width});
}

// Both give the result's `own` columns.
template <class T>
bool project_row(const ModelState& model, const DenseView& in, Index row, Span own,
                 const OutputView& out) {
  Chunk<T> x;
  Chunk<double> scores;
  bool finite = true;
  for (Index i = 0; i < ceil_div(own.count, kChunk); ++i) {
    const Span components = piece(i, kChunk, own);
    scores.first(components.count).setZero();
    for (Index j = 0; j < ceil_div(model.cols(), kChunk); ++j) {
      const Span cols = piece(j, kChunk, model.cols());
      standardise(model, along_row(in, row, cols.first), cols, x);
      kernels::active<T>().times_vector(block_of(model, components, cols, x.cells), scores.cells);
    }
    finite &= store(scores.first(components.count) * part_of(model.to_scores, components), out, row,
                    components.first);
  }
  return finite;
}

template <class T>
bool recover_row(const ModelState& model, const DenseView& in, Index row, Span own,
                 const OutputView& out) {
  Chunk<T> z;
  Chunk<T> x;
  bool finite = true;
  for (Index j = 0; j < ceil_div(own.count, kChunk); ++j) {
    const Span cols = piece(j, kChunk, own);
    x.first(cols.count).setZero();
    for (Index i = 0; i < ceil_div(model.n_components(), kChunk); ++i) {
      const Span components = piece(i, kChunk, model.n_components());
      read_line(along_row(in, row, components.first), components.count, z.cells);
      z.first(components.count) *= part_of(model.from_scores, components).template cast<T>();
      kernels::active<T>().transposed_times_vector(block_of(model, components, cols, z.cells),
                                                   x.cells);
    }
    finite &= store(x.first(cols.count).template cast<double>() * part_of(model.scale, cols) +
                        part_of(model.mean, cols),
                    out, row, cols.first);
  }
  return finite;
}

}  // namespace

template <class T>
bool map_row_by_row(const ModelState& model, Direction direction, const DenseView& in,
                    const OutputView& out, int threads) {
  const auto map_row = direction == Direction::project ? project_row<T> : recover_row<T>;
  std::atomic<bool> finite = true;
  const auto map_columns = [&](Span own) {
    for (Index row = 0; row < in.rows; ++row) {
      if (!map_row(model, in, row, own, out)) finite = false;
    }
  };
  const double flops = mapping_flops(model, kRowCost * in.rows);
  const int size = in.rows == 1 && model.is_small() ? 1 : thread_count(threads, flops);
  if (size == 1 || !kernels::active_set().has_fixed_sums) {
    map_columns({0, out.cols});
  } else {
    Team team(size);
    team.share_workers();
    const int parts = team.parts(flops);
    team.for_each(parts, parts, [&](Index part, int) {
      map_columns(stretch(part, parts, out.cols, Aligned<T>::kCellsPerLine));
    });
  }
  return finite;
}

template bool map_row_by_row<float>(const ModelState&, Direction, const DenseView&,
                                    const OutputView&, int);
template bool map_row_by_row<double>(const ModelState&, Direction, const DenseView&,
                                     const OutputView&, int);

}  // namespace eigenpca
