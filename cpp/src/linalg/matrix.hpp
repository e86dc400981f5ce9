// The library's own matrices. They are row-major, and a set of vectors is held one vector a row.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>

#include "base/precision.hpp"
#include "base/random.hpp"
#include "base/span.hpp"
#include "eigenpca/input.hpp"

namespace eigenpca {

using Matrix = RowMatrix<double>;
using Vector = Eigen::VectorXd;
using MatrixRef = Eigen::Ref<Matrix>;
using ConstMatrixRef = Eigen::Ref<const Matrix>;

Matrix uninitialised(Index rows, Index cols);
Matrix zeros(Index rows, Index cols);

// For a matrix that is used again at another size. Eigen's own resize, and so its assignment, frees
// the old memory first, and frees it a second time if the new cannot be had.
template <class Dense>
Dense& resized(Dense& matrix, Index rows, Index cols = 1) {
  if (matrix.size() != rows * cols) matrix = Dense();
  matrix.resize(rows, cols);
  return matrix;
}

inline Vector joined(const Vector& first, const Vector& second) {
  Vector both(first.size() + second.size());
  both << first, second;
  return both;
}

// Independent cells of mean 0 and variance 1.
Matrix random_matrix(Index rows, Index cols, RandomStream& random);

// Floats in [1, 2). Columns multiplied by them round independently even where they are equal.
Vector random_factors(Index count, std::uint64_t seed);

// Q S, for vectors Q and the lower triangle of a symmetric S.
Matrix times_symmetric(const ConstMatrixRef& vectors, const Matrix& lower);

// The squared length of each row of a symmetric matrix, from its lower triangle.
Vector squared_row_lengths(const Matrix& lower);

}  // namespace eigenpca
