// Writing results into the caller's memory, whatever its type and strides.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "linalg/matrix.hpp"

namespace eigenpca {

inline char* address(const OutputView& out, Index row, Index col) {
  return static_cast<char*>(out.data) + row * out.row_stride + col * out.col_stride;
}

// Where a column vector was taken for one row, so is its result.
inline OutputView as_rows_like(const OutputView& out, const Input& given, const Input& rows) {
  if (rows.rows() == given.rows() || out.cols != 1) return out;
  return {out.data, out.type, 1, out.rows, out.col_stride, out.row_stride};
}

// Whether its rows are plain arrays of T.
template <class T>
bool has_rows_of(const OutputView& out) {
  constexpr Index size = sizeof(T);
  return out.type == type_of<T>() && (out.col_stride == size || out.cols == 1) &&
         out.row_stride >= 0 && out.row_stride % size == 0 &&
         reinterpret_cast<std::uintptr_t>(out.data) % size == 0;
}

// False if it is not finite in out's type.
inline bool store_cell(double value, const OutputView& out, Index row, Index col) {
  const auto store_as = [&](auto cell) {
    std::memcpy(address(out, row, col), &cell, sizeof cell);
    return std::isfinite(cell);
  };
  return out.type == Type::float32 ? store_as(static_cast<float>(value)) : store_as(value);
}

// Writes the block with its corner at (row, col). False if a number is not finite in out's type.
template <class Block>
bool store(const Block& block, const OutputView& out, Index row, Index col) {
  const auto store_as = [&](auto zero) {
    using T = decltype(zero);
    bool finite = true;
    if (has_rows_of<T>(out)) {
      if constexpr (std::is_same_v<Block, Matrix>) {
        // Short rows are quicker as one run.
        if (out.row_stride == block.cols() * static_cast<Index>(sizeof(T))) {
          Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>> run(
              reinterpret_cast<T*>(address(out, row, col)), block.size());
          run = Eigen::ArrayXd::Map(block.data(), block.size()).template cast<T>();
          return (run * zero).sum() == zero;
        }
      }
      for (Index i = 0; i < block.rows(); ++i) {
        Eigen::Map<Eigen::Array<T, 1, Eigen::Dynamic>> line(
            reinterpret_cast<T*>(address(out, row + i, col)), block.cols());
        line = block.row(i).array().template cast<T>();
        finite &= (line * zero).sum() == zero;  // NaN unless all are finite
      }
      return finite;
    }
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index j = 0; j < block.cols(); ++j)
        finite &= store_cell(block(i, j), out, row + i, col + j);
    }
    return finite;
  };
  return out.type == Type::float32 ? store_as(0.0F) : store_as(0.0);
}

}  // namespace eigenpca
