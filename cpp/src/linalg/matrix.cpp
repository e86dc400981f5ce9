#include "linalg/matrix.hpp"

#include "kernels/dispatch.hpp"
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

// A few rows at a time, which stay in the cache for both of their uses by every vector.
Matrix times_symmetric(const ConstMatrixRef& vectors, const Matrix& lower) {
  constexpr Index abreast = 4;
  const auto& doubles = kernels::active<double>();
  Matrix products = Matrix::Zero(vectors.rows(), vectors.cols());
  for (Index first = 0; first < lower.rows(); first += abreast) {
    const Index count = std::min(abreast, lower.rows() - first);
    for (Index p = 0; p < vectors.rows(); ++p) {
      const double* const q = vectors.row(p).data();
      double* const y = &products(p, 0);
      if (first > 0) {
        doubles.times_vector({&lower(first, 0), count, first, lower.cols(), q}, y + first);
        doubles.transposed_times_vector({&lower(first, 0), count, first, lower.cols(), q + first},
                                        y);
      }
      for (Index i = first; i < first + count; ++i) {
        for (Index j = first; j < i; ++j) {
          y[i] += lower(i, j) * q[j];
          y[j] += lower(i, j) * q[i];
        }
        y[i] += lower(i, i) * q[i];
      }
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
