#include "linalg/matrix.hpp"

#include "platform/memory.hpp"

namespace eigenpca {

Matrix uninitialised(Index rows, Index cols) {
  Matrix matrix(rows, cols);
  prefer_huge_pages(matrix.data(), matrix.size() * sizeof(double));
  return matrix;
}

Matrix zeros(Index rows, Index cols) {
  Matrix matrix = uninitialised(rows, cols);
  matrix.setZero();
  return matrix;
}

Matrix random_matrix(Index rows, Index cols, RandomStream& random) {
  Matrix matrix(rows, cols);
  std::generate_n(matrix.data(), matrix.size(), [&] { return random.standard_uniform(); });
  return matrix;
}

Vector random_factors(Index count, std::uint64_t seed) {
  RandomStream random(seed);
  Vector factors(count);
  for (double& factor : factors) factor = 1 + static_cast<double>(random.bits() >> 41) * 0x1p-23;
  return factors;
}

void scale_symmetric(Matrix& lower, const Vector& factors) {
  for (Index i = 0; i < lower.rows(); ++i) {
    auto row = lower.row(i).head(i + 1).array();
    row = row * factors[i] * factors.head(i + 1).transpose().array();
  }
}

Matrix times_symmetric(const ConstMatrixRef& vectors, const Matrix& lower) {
  Matrix products = Matrix::Zero(vectors.rows(), vectors.cols());
  for (Index i = 0; i < lower.rows(); ++i) {
    for (Index p = 0; p < vectors.rows(); ++p) {
      products(p, i) += lower.row(i).head(i + 1).dot(vectors.row(p).head(i + 1));
      products.row(p).head(i) += vectors(p, i) * lower.row(i).head(i);
    }
  }
  return products;
}

Vector squared_row_lengths(const Matrix& lower) {
  Vector squares = lower.diagonal().cwiseAbs2();
  for (Index i = 1; i < lower.rows(); ++i) {
    squares[i] += lower.row(i).head(i).squaredNorm();
    squares.head(i) += lower.row(i).head(i).cwiseAbs2();
  }
  return squares;
}

}  // namespace eigenpca
