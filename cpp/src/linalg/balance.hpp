// What a packed block needs besides its cells to be an operand of Winograd's product. That adds
// cells of the two operands to each other, so their columns must be about equally long, or the
// shorter would lose digits. docs/numerics.md has its error.
#pragma once

#include <cstdint>

#include "base/tuning.hpp"
#include "linalg/packed.hpp"

namespace eigenpca {

template <class T>
class Balance {
 public:
  // Whether it pays, if each cell of the block meets this many others.
  static bool pays(Index products_per_cell) {
    return kernels::active<T>().balance != nullptr &&
           products_per_cell >= tuning.least_balanced_products;
  }

  // Both balance the block in place; see kernels::Balancing. The first leaves it as it is if any
  // column is unfit for a scatter. The second gives an infinite step to those that are out of
  // range.
  bool try_all(kernels::Panels<T> block, Index rows, Index cols, std::uint64_t signs) {
    return apply(block, rows, cols, signs, false);
  }
  void take_each(kernels::Panels<T> block, Index rows, Index cols) {
    apply(block, rows, cols, 0, true);
  }

  // Each column's length, within a factor of the root of 2.
  const Vector& steps() const { return steps_; }

  // Runs the job, whose operands start at these columns of two balanced blocks.
  friend void run(const kernels::Product<T>& job, const Balance& left, Index left_col,
                  const Balance& right, Index right_col) {
    kernels::active<T>().balanced_product({job, &left.steps_[left_col], &left.crosses_[left_col],
                                           &right.steps_[right_col], &right.crosses_[right_col]});
  }

 private:
  bool apply(kernels::Panels<T> block, Index rows, Index cols, std::uint64_t signs,
             bool takes_any) {
    resized(steps_, cols);
    resized(crosses_, cols);
    return kernels::active<T>().balance(
        {block, rows, cols, signs, takes_any, steps_.data(), crosses_.data()});
  }

  Vector steps_, crosses_;
};

}  // namespace eigenpca
