// The library's own matrices. They are row-major, and a set of vectors is held one vector a row.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "eigenpca/input.hpp"

namespace eigenpca {

using Matrix = RowMatrix<double>;
using Vector = Eigen::VectorXd;
using MatrixRef = Eigen::Ref<Matrix>;
using ConstMatrixRef = Eigen::Ref<const Matrix>;

// The largest relative error of one rounding.
template <class T>
constexpr double kRoundoff = std::numeric_limits<T>::epsilon() / 2;

// Asks for huge pages behind a large fresh allocation: touching small ones first costs more than
// most passes over it.
void prefer_huge_pages(void* first, std::size_t bytes);

Matrix uninitialised(Index rows, Index cols);
Matrix zeros(Index rows, Index cols);

// For a matrix that is used again at another size. Eigen's own resize, and so its assignment, frees
// the old memory first, and frees it a second time if the new cannot be had.
template <class Plain>
Plain& resized(Plain& matrix, Index rows, Index cols = 1) {
  if (matrix.size() != rows * cols) matrix = Plain();
  matrix.resize(rows, cols);
  return matrix;
}

// Floats in [1, 2). Columns multiplied by them round independently even where they are equal.
Vector random_factors(Index count, std::uint64_t seed);

// lower(i, j) *= factors[i] * factors[j], for j <= i.
void scale_symmetric(Matrix& lower, const Vector& factors);

}  // namespace eigenpca
