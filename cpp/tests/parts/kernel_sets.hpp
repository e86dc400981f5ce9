// The vector kernels to test, and what their tests share.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "kernels/kernels.hpp"
#include "random.hpp"

namespace eigenpca::kernels {

using test::Random;

// Each set with and without VNNI: all that this processor runs, and the others emulated.
std::vector<std::pair<std::string, KernelSet>> vector_sets();

template <class T>
std::vector<T> whole_numbers(Index count, Random& random) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random.below(15) - 7);
  return values;
}

template <class T>
class Block {
 public:
  Block(Index panel_width, Index rows, Index cols)
      : width_(panel_width),
        stride_((rows + kRowMultiple - 1) / kRowMultiple * kRowMultiple * width_),
        cells_((cols + width_ - 1) / width_ * stride_, std::numeric_limits<T>::quiet_NaN()) {}

  Block(Index panel_width, Index rows, Index cols, Random& random)
      : Block(panel_width, rows, cols) {
    const std::vector<T> values = whole_numbers<T>(rows * cols, random);
    for (Index i = 0; i < rows * cols; ++i) at(i / cols, i % cols) = values[i];
  }

  T& at(Index row, Index col) {
    return cells_[col / width_ * stride_ + row * width_ + col % width_];
  }
  Panels<T> panels() { return {cells_.data(), stride_}; }

 private:
  Index width_, stride_;
  std::vector<T> cells_;
};

}  // namespace eigenpca::kernels
