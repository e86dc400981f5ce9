// Reading numbers of any type, byte order and alignment.
#pragma once

#include <cstdint>

#include "eigenpca/input.hpp"

namespace eigenpca {

Index size_of(Type type);
// The spacing of the type's numbers next to 1; 0 for integers.
double epsilon_of(Type type);

inline bool is_integer(Type type) { return type < Type::float16; }
inline bool is_short_float(Type type) {
  return type == Type::float32 || type == Type::float16 || type == Type::bfloat16;
}
inline bool is_long_float(Type type) {
  return type == Type::long_double || type == Type::double_pair;
}
inline bool is_short(Type type) { return size_of(type) <= 2; }
inline bool is_exact_in_float(Type type) { return is_short(type) || type == Type::float32; }
// Nanosecond timestamps, for one, need more digits than a double has.
inline bool is_exact_in_double(Type type) {
  return type != Type::int64 && type != Type::uint64 && !is_long_float(type);
}

// Evenly spaced numbers.
struct Line {
  const void* first;
  Type type;
  Index stride;  // in bytes
  bool byte_swapped;
};

// A number is its nearest double plus a remainder, which is 0 for types that are exact in double.
enum class Part : std::uint8_t { nearest, remainder };

// True only if they are all whole numbers that T holds with bits to spare, as kernels.hpp says;
// cells that are not adjacent, or are byte-swapped, are not looked at for that.
template <class T>
bool read_line(const Line& line, Index count, T* out, Part part = Part::nearest);

inline const char* address(const DenseView& view, Index row, Index col) {
  return static_cast<const char*>(view.data) + row * view.row_stride + col * view.col_stride;
}

// The cells to the right of (row, col), and those below it.
inline Line along_row(const DenseView& view, Index row, Index col) {
  return {address(view, row, col), view.type, view.col_stride, view.byte_swapped};
}
inline Line down_column(const DenseView& view, Index row, Index col) {
  return {address(view, row, col), view.type, view.row_stride, view.byte_swapped};
}

inline DenseView transposed(DenseView view) {
  std::swap(view.rows, view.cols);
  std::swap(view.row_stride, view.col_stride);
  return view;
}

// Whether cells are whole, aligned and next to each other along one axis.
inline bool is_plain(const DenseView& view) {
  const Index size = size_of(view.type);
  return !view.byte_swapped && reinterpret_cast<std::uintptr_t>(view.data) % size == 0 &&
         view.row_stride % size == 0 && view.col_stride % size == 0 &&
         (view.row_stride == size || view.col_stride == size);
}

}  // namespace eigenpca
