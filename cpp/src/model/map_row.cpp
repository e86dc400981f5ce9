// One row at a time, in chunks on the stack: the latency that a service sees.
#include <algorithm>
#include <cstdint>

#include "kernels/dispatch.hpp"
#include "model/mapping.hpp"
#include "model/output.hpp"

namespace eigenpca {
namespace {

constexpr int kChunk = 10 * kernels::kPanelMultiple;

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
    matrix = model.float_copy.value().components.data();
    stride = model.float_copy.value().components.stride();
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
  const FloatCopy& copy = model.float_copy.value();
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
               &copy.high[cols.first],
               &copy.low[cols.first],
               &copy.factor[cols.first],
               nullptr,
               {x.cells, floats.panel_width},
               floats.panel_width});
}

template <class T>
bool project_row(const ModelState& model, const DenseView& in, Index row, const OutputView& out) {
  Chunk<T> x;
  Chunk<double> scores;
  bool finite = true;
  for (Index i = 0; i < ceil_div(model.n_components(), kChunk); ++i) {
    const Span components = piece(i, kChunk, model.n_components());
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
bool recover_row(const ModelState& model, const DenseView& in, Index row, const OutputView& out) {
  Chunk<T> z;
  Chunk<T> x;
  bool finite = true;
  for (Index j = 0; j < ceil_div(model.cols(), kChunk); ++j) {
    const Span cols = piece(j, kChunk, model.cols());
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
bool map_row(const ModelState& model, Direction direction, const DenseView& in, Index row,
             const OutputView& out) {
  return direction == Direction::project ? project_row<T>(model, in, row, out)
                                         : recover_row<T>(model, in, row, out);
}

template bool map_row<float>(const ModelState&, Direction, const DenseView&, Index,
                             const OutputView&);
template bool map_row<double>(const ModelState&, Direction, const DenseView&, Index,
                              const OutputView&);

}  // namespace eigenpca
