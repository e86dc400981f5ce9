#include "passes/loud_columns.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace eigenpca {
namespace {

using kernels::kIntegerRows;

// At most this many columns are loud, and one in this many. Each costs two columns' products.
constexpr Index kMostLoud = 16;
constexpr Index kColumnsPerLoud = 24;
// A loud column's step is over this many times that of the first column past those.
constexpr double kLoudStep = 4;
// In steps: the error that is left in a cell, which is that of turning the largest one in float32.
constexpr double kErrorLeft = 2e-3;

}  // namespace

void LoudColumns::choose(const Vector& steps) {
  columns_.clear();
  if (!steps.allFinite()) return;
  const Index most = std::min(kMostLoud, steps.size() / kColumnsPerLoud);
  std::array<double, kMostLoud + 1> longest{};
  std::partial_sort_copy(steps.begin(), steps.end(), longest.begin(), longest.begin() + most + 1,
                         std::greater<>());
  for (Index j = 0; j < steps.size(); ++j) {
    if (steps[j] > kLoudStep * longest[most]) columns_.push_back(j);
  }
}

// A column rounds alone as it did among the others, so it is rounded again for its remainders.
void LoudColumns::find(Reader<float>& reader, Span rows, const float* turns,
                       const Packed<kernels::Word>& words, const Vector& steps) {
  choose(steps);
  const auto count = static_cast<Index>(columns_.size());
  if (count == 0) return;
  if (cells_.rows() == 0) {
    cells_ = Packed<float>(kIntegerRows, kMostLoud);
    words_ = Packed<kernels::Word>(kernels::kRoundedWords, kMostLoud);
  }
  const Index width = kernels::panel_width<float>();
  for (Index c = 0; c < count; ++c) {
    const float* const column = reader.read(rows, {columns_[c], 1}).data;
    float* const own = cells_.at(0, c).data + c % width;
    for (Index row = 0; row < rows.count; ++row) own[row * width] = column[row * width];
  }
  const kernels::IntegerKernels& integers = kernels::active_set().integers;
  std::array<float, kMostLoud> scales{}, faint{};
  const Index pairs = ceil_div(rows.count, 2);
  integers.round(
      {cells_.at(), rows.count, count, turns, scales.data(), faint.data(), words_.at(), true});
  integers.round(
      {cells_.at(), 2 * pairs, count, nullptr, scales.data(), faint.data(), words_.at(), false});

  std::array<double, kMostLoud> own_steps{};
  for (Index c = 0; c < count; ++c) own_steps[c] = steps[columns_[c]] / scales[c];
  resized(products_, count, steps.size()).setZero();
  integers.product({transposed_product(words_.at(), words.at(), pairs, products_), 2,
                    own_steps.data(), steps.data()});
  // L'L is no mere noise: beside a spike, a column's other cells may lie in L alone.
  Matrix among = Matrix::Zero(count, count);
  integers.product({transposed_product(words_.at(), words_.at(), pairs, among), 2, own_steps.data(),
                    own_steps.data()});
  products_(Eigen::seqN(0, count), columns_) += among / 2;
}

void LoudColumns::reduce(Vector& variances) const {
  for (const Index j : columns_) variances[j] *= 12 * kErrorLeft * kErrorLeft;
}

void LoudColumns::add_product(Span left, Span right, MatrixRef totals) const {
  for (Index c = 0; c < static_cast<Index>(columns_.size()); ++c) {
    const Index j = columns_[c];
    const auto own = products_.row(c);
    // The cells on and below the diagonal, of row j and of column j.
    if (const Index count = std::min(j + 1, right.end()) - right.first;
        j >= left.first && j < left.end()) {
      totals.row(j - left.first).head(count) += own.segment(right.first, count);
    }
    if (const Index first = std::max(j, left.first); j >= right.first && j < right.end()) {
      totals.col(j - right.first).tail(left.end() - first) +=
          own.segment(first, left.end() - first).transpose();
    }
  }
}

}  // namespace eigenpca
