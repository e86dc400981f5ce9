// Each vector kernel against the portable one that defines it, at random sizes. The cells are small
// whole numbers, so every order of summation gives the same bits and results must be equal.
// Buffers have just the space that kernels.hpp promises, and padding holds NaN.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>
#include <vector>

#include "harness.hpp"
#include "kernels/kernels.hpp"
#include "random.hpp"

namespace eigenpca::kernels {
namespace {

using test::Case;
using test::Random;

KernelSet forced_set() {
  const char* forced = std::getenv("EIGENPCA_KERNELS");
  const std::string name = forced != nullptr ? forced : "";
  if (name == "avx2") return avx2_kernels();
  if (name == "avx512") return avx512_kernels();
  test::skip("EIGENPCA_KERNELS names no vector set");
}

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

// A trial draws its arguments from `random`, runs one kernel, and returns all that it may change.
using Results = std::vector<double>;
template <class T>
using Trial = Results (*)(const RealKernels<T>& kernels, Random& random);

void compare(Trial<float> in_float, Trial<double> in_double, int trials) {
  const KernelSet tuned = forced_set();
  const KernelSet portable = portable_kernels();
  for (int seed = 0; seed < trials; ++seed) {
    const Case of("seed", seed);
    Random one(seed);
    Random other(seed);
    CHECK(in_float(tuned.floats, one) == in_float(portable.floats, other));
    CHECK(in_double(tuned.doubles, one) == in_double(portable.doubles, other));
  }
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
  job.out = block.panels();
  kernels.pack(job);
  Results results(job.rows * job.cols);
  for (Index i = 0; i < job.rows * job.cols; ++i) results[i] = block.at(i / job.cols, i % job.cols);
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
                 &results[2 * cols], &results[cols], results.data()});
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
  // Some columns are about to be moved to their totals.
  auto recent = whole_numbers<T>(cols * kSparseWidthMultiple, random);
  Results results = whole_numbers<double>(cols * kSparseWidthMultiple, random);
  std::vector<std::uint8_t> terms(cols);
  for (std::uint8_t& count : terms) count = kSparseTerms - 1 - random.below(8);
  kernels.sparse_transposed_times(block, out.data(), {recent.data(), terms.data(), results.data()});
  results.insert(results.end(), recent.begin(), recent.end());
  results.insert(results.end(), terms.begin(), terms.end());
  results.insert(results.end(), out.begin(), out.end());
  return results;
}

TEST(kernels_pack_alike) { compare(pack_trial, pack_trial, 300); }
TEST(kernels_tally_alike) { compare(tally_trial, tally_trial, 100); }
TEST(kernels_multiply_blocks_alike) { compare(product_trial, product_trial, 100); }
TEST(kernels_multiply_vectors_alike) { compare(vector_trial, vector_trial, 200); }
TEST(kernels_multiply_sparse_rows_alike) { compare(sparse_trial, sparse_trial, 100); }

template <class Source>
Results probe_trial(const KernelSet& set, Random random) {
  const Index rows = 1 + random.below(11);
  const Index cols = 1 + random.below(40);
  const Index stride = cols + random.below(3);
  const auto source = whole_numbers<Source>((rows - 1) * stride + cols, random);
  const auto numbers = [&](Index count) { return whole_numbers<double>(count, random); };
  const Results shift = numbers(cols), vectors = numbers(2 * cols), offset = numbers(2),
                weight = numbers(rows);
  Results totals = numbers(2 * cols), sums = numbers(2);
  set.probe({source.data(), std::is_same_v<Source, float>, rows, cols, stride, shift.data(),
             vectors.data(), offset.data(), random.below(2) == 0 ? weight.data() : nullptr,
             totals.data(), sums.data()});
  totals.insert(totals.end(), sums.begin(), sums.end());
  return totals;
}

TEST(kernels_probe_alike) {
  for (int seed = 0; seed < 200; ++seed) {
    const Case of("seed", seed);
    CHECK(probe_trial<float>(forced_set(), Random(seed)) ==
          probe_trial<float>(portable_kernels(), Random(seed)));
    CHECK(probe_trial<double>(forced_set(), Random(seed)) ==
          probe_trial<double>(portable_kernels(), Random(seed)));
  }
}

// The portable set has no byte kernels, so these meet their definition in plain loops.
TEST(kernels_multiply_bytes_exactly) {
  const ByteKernels kernels = forced_set().bytes;
  if (kernels.pack == nullptr || !__builtin_cpu_supports("avx512vnni")) {
    test::skip("this set has no byte products here");
  }
  for (int seed = 0; seed < 60; ++seed) {
    const Case of("seed", seed);
    Random random(seed);
    const Index rows = 1 + random.below(seed % 10 == 0 ? 1300 : 80);
    const Index cols = 1 + random.below(seed % 10 == 0 ? 20 : 110);
    const bool is_signed = random.below(2) == 0;
    const bool by_rows = random.below(2) == 0;
    const Index down = by_rows ? cols : 1;
    const Index across = by_rows ? 1 : rows;
    std::vector<std::uint8_t> source(rows * cols);
    for (std::uint8_t& byte : source) byte = random.below(256);
    const auto y = [&](Index row, Index col) {
      return (source[row * down + col * across] ^ (is_signed ? 128 : 0)) - 128;
    };
    const Index depth = (rows + 3) / 4;
    Block<Quad> block(kernels.panel_width, depth, cols);
    Results sums(cols, 1);
    Results totals(cols * cols, 1);
    const Panels<Quad> panels = block.panels();
    kernels.pack({source.data(), is_signed, rows, cols, down, across, panels, sums.data()});
    kernels.product(
        {panels, panels, cols, cols, depth, true, true, totals.data(), nullptr, nullptr, cols, {}});
    for (Index i = 0; i < cols; ++i) {
      for (Index row = 0; row < rows; ++row) sums[i] -= y(row, i);
      CHECK_NEAR(sums[i], 1, 0);
      for (Index j = 0; j <= i; ++j) {
        int sum = 1;
        for (Index row = 0; row < rows; ++row) sum += y(row, i) * (y(row, j) + 128);
        CHECK_NEAR(totals[i * cols + j], sum, 0);
      }
    }
  }
}

}  // namespace
}  // namespace eigenpca::kernels
