// Each vector kernel against the portable one that defines it, at random sizes. The cells are small
// whole numbers, so every order of summation gives the same bits and results must be equal.
// Buffers have just the space that kernels.hpp promises, and padding holds NaN.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <vector>

#include "harness.hpp"
#include "kernel_sets.hpp"
#include "random.hpp"

namespace eigenpca::kernels {
namespace {

using test::Case;

// A trial draws its arguments from `random`, runs one kernel, and returns all that it may change.
using Results = std::vector<double>;
template <class T>
using Trial = Results (*)(const RealKernels<T>& kernels, Random& random);

// Calls check(set, seed) for every vector set.
template <class Check>
void for_each_trial(int trials, const Check& check) {
  for (const auto& [name, set] : vector_sets()) {
    // VNNI changes only the integer kernels.
    for (int seed = 0; seed < trials && name.find("VNNI") == std::string::npos; ++seed) {
      const Case of(name, "seed", seed);
      check(set, seed);
    }
  }
}

void compare(Trial<float> in_float, Trial<double> in_double, int trials) {
  for_each_trial(trials, [&](const KernelSet& tuned, int seed) {
    const KernelSet portable = portable_kernels();
    Random one(seed);
    Random other(seed);
    CHECK(in_float(tuned.floats, one) == in_float(portable.floats, other));
    CHECK(in_double(tuned.doubles, one) == in_double(portable.doubles, other));
  });
}

template <class T>
Results pack_trial(const RealKernels<T>& kernels, Random& random) {
  Pack<T> job{};
  job.rows = 1 + random.below(40);
  job.cols = 1 + random.below(110);
  const bool by_rows = random.below(2) == 0;
  job.row_stride = by_rows ? job.cols + random.below(3) : 1;
  job.col_stride = by_rows ? 1 : job.rows + random.below(3);
  const Index cells = 1 + (job.rows - 1) * job.row_stride + (job.cols - 1) * job.col_stride;
  const auto floats = whole_numbers<float>(cells, random);
  const auto doubles = whole_numbers<double>(cells, random);
  job.source_is_float = random.below(2) == 0;
  job.source = job.source_is_float ? static_cast<const void*>(floats.data()) : doubles.data();
  job.features_are_cols = random.below(2) == 0;
  const Index features = job.features_are_cols ? job.cols : job.rows;
  const auto high = whole_numbers<T>(features, random);
  const auto low = whole_numbers<T>(features, random);
  const auto factor = whole_numbers<T>(features, random);
  const auto weight = whole_numbers<T>(job.rows + job.cols - features, random);
  if (random.below(4) > 0) {
    job.high = high.data();
    job.low = low.data();
    job.factor = factor.data();
    if (random.below(2) == 0) job.weight = weight.data();
  }
  Block<T> block(kernels.panel_width, job.rows, job.cols);
  const bool is_plain = random.below(2) == 0;
  job.out_stride = is_plain ? (job.cols + 15) / 16 * 16 : kernels.panel_width;
  std::vector<T> plain(job.rows * job.out_stride);
  job.out = is_plain ? Panels<T>{plain.data(), kernels.panel_width} : block.panels();
  kernels.pack(job);
  Results results;
  for (Index row = 0; row < job.rows; ++row) {
    for (Index col = 0; col < job.cols; ++col)
      results.push_back(is_plain ? plain[row * job.out_stride + col] : block.at(row, col));
  }
  return results;
}

template <class T>
Results tally_trial(const RealKernels<T>& kernels, Random& random) {
  const Index rows = 1 + random.below(20);
  const Index cols = 1 + random.below(110);
  Block<T> block(kernels.panel_width, rows, cols, random);
  const Results weight = whole_numbers<double>(rows, random);
  Results results = whole_numbers<double>(3 * cols, random);
  kernels.tally({block.panels(), rows, cols, random.below(2) == 0 ? weight.data() : nullptr,
                 &results[2 * cols], &results[cols], results.data(), random.below(2) == 0});
  return results;
}

template <class T>
Results product_trial(const RealKernels<T>& kernels, Random& random) {
  const bool deep = random.below(8) == 0;
  Product<T> job{};
  job.lower_only = random.below(3) == 0;
  job.rows = 1 + random.below(deep ? 20 : 110);
  job.cols = job.lower_only ? job.rows : 1 + random.below(deep ? 60 : 110);
  job.depth = 1 + random.below(deep ? 1400 : 110);
  job.left_is_transposed = random.below(2) == 0;
  job.stride = job.cols + random.below(3);
  job.gain = 1 + random.below(3);
  const Index width = kernels.panel_width;
  Block<T> left = job.left_is_transposed ? Block<T>(width, job.depth, job.rows, random)
                                         : Block<T>(width, job.rows, job.depth, random);
  Block<T> right(width, job.depth, job.cols, random);
  job.left = left.panels();
  job.right = right.panels();
  const Index cells = (job.rows - 1) * job.stride + job.cols;
  Results totals = whole_numbers<double>(cells, random);
  auto out = whole_numbers<T>(cells, random);
  const auto bias = whole_numbers<T>(job.cols, random);
  if (random.below(2) == 0) {
    job.totals = totals.data();
  } else {
    job.out = out.data();
    if (random.below(2) == 0) job.bias = bias.data();
  }
  kernels.product(job);
  if (job.out != nullptr) totals.assign(out.begin(), out.end());
  for (Index i = 0; job.lower_only && i < cells; ++i) {
    const Index col = i % job.stride;
    if (col > i / job.stride && col < job.cols) totals[i] = 0;
  }
  return totals;
}

template <class T>
Results vector_trial(const RealKernels<T>& kernels, Random& random) {
  const Index count = 1 + random.below(11);
  const Index length = 1 + random.below(70);
  const Index stride = length + random.below(3);
  const auto matrix = whole_numbers<T>((count - 1) * stride + length, random);
  auto across = whole_numbers<T>(length, random);
  const auto down = whole_numbers<T>(count, random);
  Results results = whole_numbers<double>(count, random);
  kernels.times_vector({matrix.data(), count, length, stride, across.data()}, results.data());
  kernels.transposed_times_vector({matrix.data(), count, length, stride, down.data()},
                                  across.data());
  results.insert(results.end(), across.begin(), across.end());
  return results;
}

template <class T>
Results sparse_trial(const RealKernels<T>& kernels, Random& random) {
  const Index rows = 1 + random.below(6);
  const int cols = 1 + random.below(random.below(4) == 0 ? 700 : 20);
  const Index width = kSparseWidthMultiple * (1 + random.below(3));
  std::vector<Index> starts{random.below(50)};
  std::vector<std::int32_t> columns;
  for (Index row = 0; row < rows; ++row) {
    for (int col = random.below(4); col < cols; col += 1 + random.below(3)) columns.push_back(col);
    starts.push_back(starts[0] + static_cast<Index>(columns.size()));
  }
  const auto values = whole_numbers<T>(starts.back() - starts[0], random);
  const SparseBlock<T> block{starts.data(), columns.data(), values.data(), rows};
  auto tall = whole_numbers<T>(cols * width, random);
  auto out = whole_numbers<T>(rows * width, random);
  kernels.sparse_times(block, tall.data(), width, out.data());
  auto sums = whole_numbers<T>(cols * kSparseWidthMultiple, random);
  kernels.sparse_transposed_times(block, out.data(), sums.data());
  Results results(sums.begin(), sums.end());
  results.insert(results.end(), out.begin(), out.end());
  Block<T> strip(kernels.panel_width, cols, kStripWidth, random);
  Results totals = whole_numbers<double>(rows * kStripWidth, random);
  kernels.sparse_times_strip(block, strip.panels(), 0.5, totals.data());
  results.insert(results.end(), totals.begin(), totals.end());
  return results;
}

TEST(kernels_pack_alike) { compare(pack_trial, pack_trial, 300); }
TEST(kernels_tally_alike) { compare(tally_trial, tally_trial, 100); }
TEST(kernels_multiply_blocks_alike) { compare(product_trial, product_trial, 100); }

// Balanced operands give what the plain product does. The first column of one is zeros, and the
// others' sizes lie far apart.
template <class T>
void check_balanced_product(const RealKernels<T>& kernels, Random random) {
  const Index width = kernels.panel_width;
  const bool has_totals = random.below(2) == 0;
  const Index rows = 1 + random.below(60), cols = 1 + random.below(110);
  const Index depth = 1 + random.below(has_totals ? kBalancedDepth : 400);
  Block<T> left(width, depth, rows, random), right(width, depth, cols, random);
  for (Index row = 0; row < depth; ++row) {
    for (Index col = 0; col < cols; ++col) right.at(row, col) *= col == 0 ? 0 : 1 << col % 25;
  }
  const auto bias = whole_numbers<T>(cols, random);
  const auto run = [&](const auto& multiply) {
    Results totals(rows * cols, 1);
    std::vector<T> out(rows * cols);
    multiply(Product<T>{left.panels(),
                        right.panels(),
                        rows,
                        cols,
                        depth,
                        true,
                        false,
                        has_totals ? totals.data() : nullptr,
                        out.data(),
                        bias.data(),
                        cols,
                        {},
                        sizeof(T) == 4 ? 3.0 : 1.0});
    return has_totals ? totals : Results(out.begin(), out.end());
  };
  const Results expected = run(kernels.product);
  Results left_steps(rows), left_crosses(rows), right_steps(cols), right_crosses(cols);
  const auto signs = std::uint64_t{0x9E3779B97F4A7C15} * random.below(100);
  CHECK(
      kernels.balance({left.panels(), depth, rows, signs, true, &left_steps[0], &left_crosses[0]}));
  Balancing<T> job{right.panels(), depth, cols, signs, false, &right_steps[0], &right_crosses[0]};
  // Its squares underflow in T.
  right.at(0, 0) = std::numeric_limits<T>::min();
  CHECK(!kernels.balance(job));
  right.at(0, 0) = 0;
  job.takes_any = true;
  CHECK(kernels.balance(job));
  for (Index col = 0; col < cols; ++col) {
    double squares = 0;
    for (Index row = 0; row < depth; ++row) squares += std::pow(right.at(row, col), 2);
    CHECK(right_steps[col] == 0 ? squares == 0 : squares >= 0.5 && squares < 2);
  }
  CHECK(expected == run([&](const Product<T>& blocks) {
          kernels.balanced_product({blocks, left_steps.data(), left_crosses.data(),
                                    right_steps.data(), right_crosses.data()});
        }));
}

TEST(kernels_multiply_balanced_blocks_alike) {
  for_each_trial(60, [](const KernelSet& set, int seed) {
    if (set.floats.balance == nullptr) return;
    check_balanced_product(set.floats, Random(seed));
    check_balanced_product(set.doubles, Random(seed));
  });
}

TEST(kernels_multiply_vectors_alike) { compare(vector_trial, vector_trial, 200); }
TEST(kernels_multiply_sparse_rows_alike) { compare(sparse_trial, sparse_trial, 100); }

// Lines of floats or doubles, in a buffer that ends with their last cell.
template <class T>
struct TrialLines {
  TrialLines(Index count, Index length, bool is_shifted, Random& random)
      : lines{nullptr,
              std::is_same_v<T, float> || random.below(2) == 0,
              count,
              length,
              length + random.below(3),
              nullptr},
        floats(whole_numbers<float>((count - 1) * lines.stride + length, random)),
        doubles(floats.begin(), floats.end()),
        shift(whole_numbers<T>(length, random)) {
    lines.first = lines.is_float ? static_cast<const void*>(floats.data()) : doubles.data();
    if (is_shifted) lines.shift = shift.data();
  }

  Lines<T> lines;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<T> shift;
};

template <class T>
Results thin_trial(const RealKernels<T>& kernels, Random& random) {
  const int long_side = random.below(12);
  const Index count = 1 + random.below(long_side == 0 ? 210 : 14);
  const Index length = 1 + random.below(long_side == 1 ? 1700 : 110);
  const Index vectors = 1 + random.below(long_side == 2 ? 140 : 18);
  const TrialLines<T> given(count, length, random.below(2) == 0, random);
  const Index gap = random.below(3);
  const auto across = whole_numbers<T>((vectors - 1) * (length + gap) + length, random);
  Results dots = whole_numbers<double>((count - 1) * (vectors + gap) + vectors, random);
  kernels.dots({given.lines, across.data(), vectors, length + gap, dots.data(), vectors + gap, {}});
  const Index padded = (vectors + kRowMultiple - 1) / kRowMultiple * kRowMultiple;
  const auto down = whole_numbers<T>(count * padded, random);
  Results results = whole_numbers<double>((vectors - 1) * (length + gap) + length, random);
  kernels.combinations(
      {given.lines, down.data(), vectors, padded, results.data(), length + gap, {}});
  results.insert(results.end(), dots.begin(), dots.end());
  return results;
}

template <class T>
Results probe_trial(const RealKernels<T>& kernels, Random& random) {
  constexpr Index probes = kProbesIn<T>;
  const Index rows = 1 + random.below(19);
  const Index cols = 1 + random.below(40);
  const TrialLines<T> given(rows, cols, true, random);
  const auto vectors = whole_numbers<T>(probes * cols, random);
  const Results offset = whole_numbers<double>(probes, random);
  const Results weight = whole_numbers<double>(rows, random);
  auto totals = whole_numbers<T>(probes * cols, random);
  Results results = whole_numbers<double>(probes, random);
  kernels.probe({given.lines, vectors.data(), offset.data(),
                 random.below(2) == 0 ? weight.data() : nullptr, totals.data(), results.data()});
  results.insert(results.end(), totals.begin(), totals.end());
  return results;
}

TEST(kernels_multiply_lines_alike) { compare(thin_trial, thin_trial, 150); }
TEST(kernels_probe_alike) { compare(probe_trial, probe_trial, 200); }

Results reflection_trial(const KernelSet& set, Random random) {
  const Index size = 1 + random.below(45);
  const Index first = random.below(static_cast<int>(size));
  const auto numbers = [&](Index count) { return whole_numbers<double>(count, random); };
  const Results u = numbers(size), w = numbers(size), v = numbers(size);
  Results lower = numbers(size * size), y = numbers(size);
  set.reflect({lower.data(), size, first, size, u.data(), w.data(), v.data(), y.data()});
  lower.insert(lower.end(), y.begin(), y.end());
  return lower;
}

TEST(kernels_reflect_alike) {
  for_each_trial(200, [](const KernelSet& set, int seed) {
    CHECK(reflection_trial(set, Random(seed)) ==
          reflection_trial(portable_kernels(), Random(seed)));
  });
}

// The odd cell stands among whole ones, in the vectors' part of the line and in its tail.
template <class Stored>
void check_conversion(const KernelSet& set, Cell type, Stored odd, bool fits_float,
                      bool fits_double) {
  for (const Index place : {3, 68}) {
    const Case of("type", static_cast<int>(type), "cell", static_cast<double>(odd), "at", place);
    std::vector<Stored> cells(70, 5);
    cells[place] = odd;
    std::vector<float> floats(70);
    std::vector<double> doubles(70);
    CHECK(set.floats.convert(cells.data(), type, 70, floats.data()) == fits_float);
    CHECK(set.doubles.convert(cells.data(), type, 70, doubles.data()) == fits_double);
    for (Index i = 0; i < 70 && !std::isnan(static_cast<double>(odd)); ++i) {
      CHECK(floats[i] == static_cast<float>(cells[i]) &&
            doubles[i] == static_cast<double>(cells[i]));
    }
  }
}

TEST(kernels_convert_cells_and_tell_whether_they_are_whole) {
  const auto check = [](const KernelSet& set, int /*seed*/) {
    check_conversion<std::int8_t>(set, Cell::int8, -128, true, true);
    check_conversion<std::uint16_t>(set, Cell::uint16, 65535, true, true);
    check_conversion<std::int32_t>(set, Cell::int32, -4000000, true, true);
    check_conversion<std::int32_t>(set, Cell::int32, -16777217, false, true);
    check_conversion<std::uint32_t>(set, Cell::uint32, 4294967295, false, true);
    check_conversion<std::int64_t>(set, Cell::int64, -7, true, true);
    check_conversion<std::int64_t>(set, Cell::int64, -(std::int64_t{1} << 50) - 1, false, true);
    check_conversion<std::int64_t>(set, Cell::int64, std::numeric_limits<std::int64_t>::max(),
                                   false, false);
    check_conversion<std::uint64_t>(set, Cell::uint64, ~std::uint64_t{0}, false, false);
    check_conversion<float>(set, Cell::float32, -0.0F, true, true);
    for (const double odd : {0.5, 1e-30, -1e30, HUGE_VAL, std::nan("")}) {
      check_conversion(set, Cell::float32, static_cast<float>(odd), false, false);
      check_conversion(set, Cell::float64, odd, false, false);
    }
    check_conversion(set, Cell::float64, 3 + 1e-12, false, false);
    check_conversion(set, Cell::float64, 16777217.0, false, true);

    std::vector<std::uint16_t> halves(1 << 16);
    std::iota(halves.begin(), halves.end(), 0);
    std::vector<float> floats(halves.size());
    set.floats.convert(halves.data(), Cell::float16, 1 << 16, floats.data());
    for (const std::uint16_t half : halves) {
      const int exponent = half >> 10 & 31, fraction = half & 1023;
      const double size = exponent == 31 ? HUGE_VAL
                                         : std::ldexp(fraction + (exponent > 0 ? 1024 : 0),
                                                      std::max(exponent, 1) - 25);
      CHECK(exponent == 31 && fraction > 0 ? std::isnan(floats[half])
                                           : floats[half] == (half >> 15 != 0 ? -size : size));
    }
  };
  check(portable_kernels(), 0);
  for_each_trial(1, check);
}

}  // namespace
}  // namespace eigenpca::kernels
