#include "data.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ostream>

#include "random.hpp"

namespace eigenpca::test {
namespace {

// Entry `at` of one of the cosine transform's orthonormal vectors. All but order 0 sum to 0.
double cosine(Index order, Index at, Index length) {
  const double turns = static_cast<double>(order * (2 * at + 1) % (4 * length)) / (4.0 * length);
  return std::cos(2 * std::acos(-1.0) * turns) * std::sqrt((order == 0 ? 1.0 : 2.0) / length);
}

struct Encoding {
  Index size;
  double (*write)(double value, char* cell);  // returns the value as it is stored
};

template <class T>
Encoding encoding() {
  return {sizeof(T), [](double value, char* cell) {
            const auto stored = static_cast<T>(value);
            std::memcpy(cell, &stored, sizeof stored);
            return static_cast<double>(stored);
          }};
}

Encoding encoding_of(Type type) {
  const std::array in_order{
      encoding<bool>(),          encoding<std::int8_t>(),   encoding<std::uint8_t>(),
      encoding<std::int16_t>(),  encoding<std::uint16_t>(), encoding<std::int32_t>(),
      encoding<std::uint32_t>(), encoding<std::int64_t>(),  encoding<std::uint64_t>(),
      encoding<Eigen::half>(),   encoding<float>(),         encoding<double>(),
      encoding<long double>()};
  return in_order.at(static_cast<std::size_t>(type));
}

// One row that holds the value, or else the column, of each cell that is not 0.
Table entries_of(const Table& cells, bool columns) {
  Values found;
  for (Index at = 0; at < cells.size(); ++at) {
    if (cells(at) != 0) found.push_back(columns ? at % cells.cols() : cells(at));
  }
  return table(1, static_cast<Index>(found.size()), [&](Index, Index j) { return found[j]; });
}

Table starts_of(const Table& cells) {
  double count = 0;
  return table(1, cells.rows() + 1, [&](Index, Index row) {
    for (Index j = 0; row > 0 && j < cells.cols(); ++j) count += cells(row - 1, j) != 0 ? 1 : 0;
    return count;
  });
}

}  // namespace

Table table(Index rows, Index cols, const std::function<double(Index, Index)>& cell) {
  Table cells(rows, cols);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) cells(i, j) = cell(i, j);
  }
  return cells;
}

Table noise(Index rows, Index cols, int seed) {
  Random random(seed);
  return table(rows, cols, [&](Index, Index) { return random.next(); });
}

Table measurements(Index rows, Index cols, int seed) {
  Random random(seed);
  double shared = 0;
  return table(rows, cols, [&](Index, Index j) {
    if (j % 4 == 0) shared = random.next();
    return 50.0 + 3 * (j % 7) + (25 * shared + 20 * random.next()) / (1 + 0.2 * (j % 11));
  });
}

Table mostly_zeros(Index rows, Index cols, double filled, int seed) {
  Random random(seed);
  return table(rows, cols, [&](Index, Index j) {
    if (j == 0) return 100 + random.next();
    const bool is_filled = std::abs(random.next()) < filled;
    return is_filled ? (2 + random.next()) * (1 + 30.0 / j) : 0;
  });
}

Table planted(Index rows, Index cols, const Values& singular_values, double offset) {
  Table cells = table(rows, cols, [](Index, Index) { return 0; });
  Values right(cols);
  Index order = 0;
  for (const double value : singular_values) {
    for (Index j = 0; j < cols; ++j) right[j] = cosine(order, j, cols);
    ++order;
    for (Index i = 0; i < rows; ++i) {
      const double left = value * cosine(order, i, rows);
      double* row = &cells(i, 0);
      for (Index j = 0; j < cols; ++j) row[j] += left * right[j];
    }
  }
  return table(rows, cols, [&](Index i, Index j) { return cells(i, j) + offset; });
}

Values falling(Index count, double last) {
  Values values(count);
  for (Index i = 0; i < count; ++i) values[i] = std::pow(last, i / (count - 1.0));
  return values;
}

Values whole_weights(Index rows) {
  Values weights(rows);
  for (Index i = 0; i < rows; ++i) weights[i] = static_cast<double>((2 + i + i / 5) % 4);
  return weights;
}

Stored::Stored(const Table& cells, Type type, Layout layout) {
  const Encoding encoding = encoding_of(type);
  const Index size = encoding.size;
  const Index rows = cells.rows();
  const Index cols = cells.cols();
  Index across = size;
  if (layout == Layout::columns) across = rows * size;
  if (layout == Layout::gaps) across = 2 * size;
  Index down = layout == Layout::columns ? size : cols * across;
  if (layout == Layout::gaps) down += size;
  Index first = layout == Layout::unaligned ? 1 : 0;
  down += first;
  const Index last = first + (rows - 1) * down + (cols - 1) * across;
  bytes_ = std::vector<char>(cells.size() > 0 ? last + size : first, static_cast<char>(0xFF));
  if (layout == Layout::backwards && cells.size() > 0) {
    first = last;
    down = -down;
    across = -across;
  }
  const bool swapped = layout == Layout::swapped;
  view_ = {bytes_.data() + first, type, rows, cols, down, across, swapped};
  values_ = table(rows, cols, [&](Index i, Index j) {
    char* cell = &bytes_[first + i * down + j * across];
    const double stored = encoding.write(cells(i, j), cell);
    if (swapped) std::reverse(cell, cell + size);
    return stored;
  });
}

DenseView Stored::rows(Index first, Index count) const {
  DenseView part = view_;
  if (count > 0) part.data = static_cast<const char*>(view_.data) + first * view_.row_stride;
  part.rows = count;
  return part;
}

Compressed::Compressed(const Table& cells, Type type, Type index_type)
    : dense_(cells, type),
      entries_(entries_of(values(), false), type),
      starts_(starts_of(values()), index_type),
      columns_(entries_of(values(), true), index_type) {}

SparseView Compressed::view() const {
  return {entries_.view().data, entries_.view().type, values().rows(),      values().cols(),
          entries_.view().cols, starts_.view().data,  columns_.view().data, starts_.view().type};
}

Options keeping(Index n_components, Solver solver) {
  Options options;
  options.n_components = n_components;
  options.solver = solver;
  return options;
}

std::ostream& operator<<(std::ostream& out, Layout layout) {
  constexpr std::array names{"rows", "columns", "gaps", "backwards", "unaligned", "swapped"};
  return out << names.at(static_cast<std::size_t>(layout));
}

}  // namespace eigenpca::test

namespace eigenpca {

std::ostream& operator<<(std::ostream& out, Type type) {
  constexpr std::array names{"bool",    "int8",    "uint8",      "int16",  "uint16",
                             "int32",   "uint32",  "int64",      "uint64", "float16",
                             "float32", "float64", "long double"};
  return out << names.at(static_cast<std::size_t>(type));
}

std::ostream& operator<<(std::ostream& out, Solver solver) {
  constexpr std::array names{"automatic", "covariance", "gram", "krylov", "svd"};
  return out << names.at(static_cast<std::size_t>(solver));
}

}  // namespace eigenpca
