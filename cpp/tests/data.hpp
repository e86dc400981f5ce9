// Rows to test with, and the ways in which a caller may store them.
#pragma once

#include <array>
#include <cstdint>
#include <eigenpca/eigenpca.hpp>
#include <functional>
#include <vector>

namespace eigenpca::test {

using Table = RowMatrix<double>;
using Values = std::vector<double>;

Table table(Index rows, Index cols, const std::function<double(Index, Index)>& cell);
// Independent cells in [-1, 1).
Table noise(Index rows, Index cols, int seed = 1);
// Correlated columns of unequal spread and mean, with cells in (0, 120): they fit any number type.
Table measurements(Index rows, Index cols, int seed = 1);
// Positive cells with this chance, else zeros; but the first column is full, and far from 0.
Table mostly_zeros(Index rows, Index cols, double filled, int seed = 1);
// Rows whose singular values, once the offset is subtracted again, are these and zeros.
Table planted(Index rows, Index cols, const Values& singular_values, double offset = 0);
// From 1 down to `last` by a constant ratio.
Values falling(Index count, double last);
// 0, 1, 2 or 3 for each row.
Values whole_weights(Index rows);

enum class Layout : std::uint8_t { rows, columns, gaps, backwards, unaligned, swapped };

inline constexpr std::array kLayouts{Layout::rows,      Layout::columns,   Layout::gaps,
                                     Layout::backwards, Layout::unaligned, Layout::swapped};
inline constexpr std::array kTypes{Type::boolean,    Type::int8,    Type::uint8,   Type::int16,
                                   Type::uint16,     Type::int32,   Type::uint32,  Type::int64,
                                   Type::uint64,     Type::float16, Type::float32, Type::float64,
                                   Type::long_double};
inline constexpr std::array kSolvers{Solver::automatic, Solver::covariance, Solver::gram,
                                     Solver::krylov, Solver::svd};

std::ostream& operator<<(std::ostream& out, Layout layout);

// A table converted to a type and laid out in a buffer that ends with its last cell, so that
// AddressSanitizer sees a read past it. Bytes between the cells read as NaN.
class Stored {
 public:
  Stored(const Table& cells, Type type, Layout layout = Layout::rows);
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;

  // The cells after rounding.
  const Table& values() const { return values_; }
  const DenseView& view() const { return view_; }
  DenseView rows(Index first, Index count) const;

 private:
  Table values_;
  std::vector<char> bytes_;
  DenseView view_;
};

// A table's cells that are not 0, as compressed rows.
class Compressed {
 public:
  explicit Compressed(const Table& cells, Type type = Type::float64, Type index_type = Type::int32);

  const Table& values() const { return dense_.values(); }
  SparseView view() const;

 private:
  Stored dense_, entries_, starts_, columns_;
};

Options keeping(Index n_components, Solver solver = Solver::automatic);

}  // namespace eigenpca::test

namespace eigenpca {

std::ostream& operator<<(std::ostream& out, Type type);
std::ostream& operator<<(std::ostream& out, Solver solver);

}  // namespace eigenpca
