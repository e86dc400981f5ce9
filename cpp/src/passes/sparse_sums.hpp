// B'Y for sparse rows B, added up block by block with an error that does not grow with the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/random.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/aligned.hpp"
#include "platform/processor.hpp"

namespace eigenpca {

// How many vectors a sparse product takes at once.
constexpr Index kSparseVectors = kernels::kSparseWidthMultiple;

template <class T>
using LaneRow = Eigen::Matrix<T, 1, kSparseVectors>;
template <class T>
using LaneMatrix = Eigen::Matrix<T, Eigen::Dynamic, kSparseVectors, Eigen::RowMajor>;

// One of those that starts on a cache line, and as zeros.
template <class T>
class LaneTable {
 public:
  explicit LaneTable(Index count) : count_(count), memory_(count * kSparseVectors) {
    map().setZero();
  }

  T* data() const { return memory_.data(); }
  Eigen::Map<LaneMatrix<T>> map() const { return {data(), count_, kSparseVectors}; }

 private:
  Index count_;
  Aligned<T> memory_;
};

// Each column's sum runs in T, and moves on to a float64 total after about kSparseTerms entries.
// Counting them all would take as long as the product. So only rows at random gaps are counted,
// which no order of the rows can keep in step with.
template <class T>
class SparseSums {
 public:
  explicit SparseSums(Index cols) : running_(cols), totals_(cols), counts_(cols) {}

  // Y has a row for each of the block's.
  void add(const kernels::SparseBlock<T>& block, const T* y) {
    const auto entry_at = [&](Index row) { return block.starts[row] - block.starts[0]; };
    if (entry_at(block.rows) == 0) return;
    for (Index row = 0; row < block.rows;) {
      if (gap_ == 0) gap_ = 1 + static_cast<Index>(random_.bits() % (2 * kMeanGap - 1));
      const Index rows = std::min(gap_, block.rows - row);
      kernels::active<T>().sparse_transposed_times(
          {block.starts + row, block.columns + entry_at(row), block.values + entry_at(row), rows},
          y + row * kSparseVectors, running_.data());
      row += rows;
      gap_ -= rows;
      if (gap_ == 0) count(block.columns + entry_at(row - 1), block.columns + entry_at(row));
    }
  }

  LaneRow<double> column(Index j) const {
    return totals_.map().row(j) + running_.map().row(j).template cast<double>();
  }

 private:
  static constexpr Index kMeanGap = 8;
  static constexpr Index kCounted = kernels::kSparseTerms / kMeanGap;

  // The columns that are due wait for the next counted row, by when their totals have been fetched.
  void count(const std::int32_t* column, const std::int32_t* end) {
    for (const Index j : due_) {
      totals_.map().row(j) = this->column(j);
      running_.map().row(j).setZero();
    }
    due_.resize(end - column);
    std::uint8_t* const counts = counts_.data();
    std::int32_t* last = due_.data();
    for (; column != end; ++column) {
      const std::int32_t j = *last = *column;
      last += ++counts[j] % kCounted == 0 ? 1 : 0;
    }
    due_.resize(last - due_.data());
    for (const Index j : due_) {
      prefetch(&totals_.map()(j, 0));
      prefetch(&totals_.map()(j, kSparseVectors / 2));
    }
  }

  LaneTable<T> running_;
  LaneTable<double> totals_;
  std::vector<std::uint8_t> counts_;
  std::vector<std::int32_t> due_;
  RandomStream random_;
  Index gap_ = 0;  // the rows up to the next that is counted
};

}  // namespace eigenpca
