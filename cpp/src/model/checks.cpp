#include "model/checks.hpp"

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "input/cells.hpp"

namespace eigenpca {
namespace {

using std::to_string;

struct Extent {
  std::intptr_t first;
  std::intptr_t end;
};

Extent extent_of(const DenseView& view) {
  Extent extent{reinterpret_cast<std::intptr_t>(view.data), 0};
  extent.end = extent.first + size_of(view.type);
  for (const Index reach : {(view.rows - 1) * view.row_stride, (view.cols - 1) * view.col_stride}) {
    (reach < 0 ? extent.first : extent.end) += reach;
  }
  return extent;
}

// Different columns of one wider array interleave, but share no cell.
bool are_side_by_side(const DenseView& a, const DenseView& b) {
  if (a.row_stride != b.row_stride || a.row_stride <= 0) return false;
  const auto first_row = [](DenseView view) {
    view.rows = 1;
    return extent_of(view);
  };
  const Extent one = first_row(a);
  const Extent other = first_row(b);
  const Index offset = ((other.first - one.first) % a.row_stride + a.row_stride) % a.row_stride;
  return offset >= one.end - one.first && offset + (other.end - other.first) <= a.row_stride;
}

bool overlap(const DenseView& a, const DenseView& b) {
  if (a.rows == 0 || a.cols == 0 || b.rows == 0 || b.cols == 0) return false;
  const Extent one = extent_of(a);
  const Extent other = extent_of(b);
  return one.first < other.end && other.first < one.end && !are_side_by_side(a, b);
}

bool overlaps_itself(DenseView view) {
  if (std::abs(view.row_stride) < std::abs(view.col_stride)) view = transposed(view);
  const Index size = size_of(view.type);
  const Index line = size + (view.cols - 1) * std::abs(view.col_stride);
  return (view.cols > 1 && std::abs(view.col_stride) < size) ||
         (view.rows > 1 && std::abs(view.row_stride) < line);
}

}  // namespace

void check_features(const Input& X, Index n_features) {
  if (X.cols() != n_features) {
    throw std::invalid_argument("X has " + to_string(X.cols()) + " columns, but the model has " +
                                to_string(n_features) + " features");
  }
}

void check_scores(const Input& Z, Index n_components) {
  if (Z.cols() != n_components) {
    throw std::invalid_argument("Z has " + to_string(Z.cols()) + " columns, but the model has " +
                                to_string(n_components) + " components");
  }
}

void refuse_results(const OutputView& out) {
  throw std::invalid_argument(std::string("the results are beyond the range of ") +
                              (out.type == Type::float32 ? "float32; pass float64" : "float64"));
}

void check_output(const OutputView& out, Index rows, Index cols, const Input& input) {
  if (out.type != Type::float32 && out.type != Type::float64) {
    throw std::invalid_argument("out must hold float32 or float64");
  }
  if (out.rows != rows || out.cols != cols) {
    throw std::invalid_argument("out has shape (" + to_string(out.rows) + ", " +
                                to_string(out.cols) + "), but the result has shape (" +
                                to_string(rows) + ", " + to_string(cols) + ")");
  }
  if (rows == 0) return;
  const DenseView target{out.data, out.type, rows, cols, out.row_stride, out.col_stride};
  if (overlaps_itself(target)) throw std::invalid_argument("out has cells that overlap each other");
  bool shared = false;
  if (const SparseView* sparse = input.sparse()) {
    const auto array = [](const void* data, Type type, Index count) {
      return DenseView{data, type, 1, count, 0, size_of(type)};
    };
    shared = overlap(array(sparse->values, sparse->type, sparse->entries), target) ||
             overlap(array(sparse->columns, sparse->index_type, sparse->entries), target) ||
             overlap(array(sparse->starts, sparse->index_type, sparse->rows + 1), target);
  } else {
    shared = overlap(*input.dense(), target);
  }
  if (shared) throw std::invalid_argument("out overlaps the input; give it memory of its own");
}

}  // namespace eigenpca
