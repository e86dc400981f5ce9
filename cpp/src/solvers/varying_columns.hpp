// Sets aside the columns of M that are 0, such as constant features: each is an exact eigenvector
// of M'M.
#pragma once

#include <utility>
#include <vector>

#include "linalg/matrix.hpp"

namespace eigenpca {

class VaryingColumns {
 public:
  // From M'M's lower triangle. At least one column counts as varying.
  explicit VaryingColumns(const Matrix& lower) : width_(lower.rows()) {
    if ((lower.diagonal().array() > 0).all()) return;
    for (Index j = 0; j < width_; ++j) (lower(j, j) > 0 ? varying_ : constant_).push_back(j);
    if (varying_.empty()) {
      varying_.push_back(0);
      constant_.erase(constant_.begin());
    }
  }

  Index width() const { return width_; }

  // That triangle without the others.
  Matrix shrunk(Matrix lower) const {
    if (varying_.empty()) return lower;
    const auto size = static_cast<Index>(varying_.size());
    Matrix smaller = zeros(size, size);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) smaller(i, j) = lower(varying_[i], varying_[j]);
    }
    return smaller;
  }

  Matrix varying_part(const Matrix& vectors) const {
    return varying_.empty() ? vectors : Matrix(vectors(Eigen::seqN(0, vectors.rows()), varying_));
  }

  // The vectors at full width.
  Matrix restore(Matrix vectors) const {
    if (varying_.empty()) return vectors;
    Matrix full = zeros(vectors.rows(), width_);
    for (Index i = 0; i < vectors.rows(); ++i) full.row(i)(varying_) = vectors.row(i);
    return full;
  }

  // The first `count` of the restored vectors followed by those set aside.
  Matrix complete(Matrix vectors, Index count) const {
    const Index given = vectors.rows();
    vectors.conservativeResize(count, Eigen::NoChange);
    for (Index i = given; i < count; ++i) vectors.row(i).setUnit(constant_[i - given]);
    return vectors;
  }

 private:
  Index width_;
  std::vector<Index> varying_;  // empty if all are
  std::vector<Index> constant_;
};

}  // namespace eigenpca
