#include "linalg/matrix.hpp"

#include <sys/mman.h>

#include <memory>
#include <random>

namespace eigenpca {

void prefer_huge_pages([[maybe_unused]] void* first, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, first, bytes) != nullptr) {
    madvise(first, bytes - bytes % huge_page, MADV_HUGEPAGE);
  }
#endif
}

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

Vector random_factors(Index count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Vector factors(count);
  for (double& factor : factors) factor = 1 + static_cast<double>(random() >> 41) * 0x1p-23;
  return factors;
}

void scale_symmetric(Matrix& lower, const Vector& factors) {
  for (Index i = 0; i < lower.rows(); ++i) {
    auto row = lower.row(i).head(i + 1).array();
    row = row * factors[i] * factors.head(i + 1).transpose().array();
  }
}

}  // namespace eigenpca
