#include "stream/value_bounds.hpp"

#include <algorithm>

#include "linalg/decompositions.hpp"
#include "linalg/packed.hpp"
#include "linalg/symmetric_product.hpp"

namespace eigenpca {
namespace {

// A Cholesky factorisation is that of a matrix within this many roundoffs of the trace. It is taken
// in float32 if that is under this share of what it tests for.
constexpr double kCholeskyRoundoffs = 16;
constexpr double kMostMargin = 0.03;
// An eigenvalue is first bounded by this many products, with a subspace of up to this share of all.
constexpr int kSubspaceSteps = 3;
constexpr double kMostSubspace = 0.25;

Index subspace_for(Index count) { return round_up(count + 7, 8); }

}  // namespace

bool exceeds(const Matrix& scatter, const Vector& diagonal, Team& team, bool may_be_coarse) {
  const auto squares = scatter.diagonal().array();
  const Vector shares = (squares > 0).select(diagonal.array() / squares, 0);
  const double margin = kCholeskyRoundoffs * kRoundoff<float> * scatter.rows();
  if (may_be_coarse && (squares == 0 || margin < kMostMargin * shares.array()).all()) {
    Correlation<float> correlation(scatter, team);
    correlation.lower.diagonal().array() -= (shares.array() + margin).cast<float>();
    return cholesky(correlation.lower, team);
  }
  Correlation<double> correlation(scatter, team);
  correlation.lower.diagonal() -= shares;
  return cholesky(correlation.lower, team);
}

Vector leading_values(const Matrix& scatter, Index count, bool quickly, Team& team) {
  if (!quickly) return SymmetricEigen(scatter, team).values().head(count);
  // Images are multiplied by this, so that their squares are in range.
  const double unit = 1 / std::max(scatter.diagonal().maxCoeff(), kLeastSquare);
  const SymmetricProduct<double> times(scatter, Vector::Ones(scatter.rows()), team);
  RandomStream random;
  Matrix basis;
  Matrix images = random_matrix(subspace_for(count), scatter.rows(), random);
  for (int step = 0; step < kSubspaceSteps; ++step) {
    basis.swap(images);
    if (step > 0) orthonormalise_rows(basis, 1);
    images = unit * times(basis);
  }
  return SymmetricEigen(multiply_transposed(images, basis, team), team).values().head(count) / unit;
}

bool are_quick(Index count, Index size) {
  return subspace_for(std::min(count, size)) <= kMostSubspace * size;
}

}  // namespace eigenpca
