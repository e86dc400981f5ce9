// Lanczos on a matrix that has been formed.
#include <cmath>

#include "linalg/packed.hpp"
#include "solvers/solvers.hpp"

namespace eigenpca {
namespace {

double longest_row(const Matrix& lower) {
  Vector squares = lower.diagonal().cwiseAbs2();
  for (Index i = 1; i < lower.rows(); ++i) {
    squares[i] += lower.row(i).head(i).squaredNorm();
    squares.head(i) += lower.row(i).head(i).cwiseAbs2();
  }
  return std::sqrt(squares.maxCoeff());
}

// A float32 copy is taken of F S F, with random factors F. Its rounding is then a random matrix,
// whose norm is within a roundoff of S's longest row. `lower` is put back afterwards.
template <class T>
Ritz lanczos_on(Matrix& lower, double error, const Problem& problem, double budget) {
  constexpr bool in_float = std::is_same_v<T, float>;
  Vector undo = Vector::Ones(lower.rows());
  if constexpr (in_float) {
    const Vector factors = random_factors(lower.rows(), 1);
    scale_symmetric(lower, factors);
    undo = factors.cwiseInverse();
  }
  const Packed<T> packed = pack_symmetric<T>(lower, problem.team);
  if constexpr (in_float) scale_symmetric(lower, undo);
  const auto times = [&](const Matrix& block) {
    Matrix result = Matrix::Zero(block.rows(), block.cols());
    const auto left = Packed<T>::of(block * undo.asDiagonal());
    run(product(left.at(), packed.at(), block.cols(), result), problem.team);
    result *= undo.asDiagonal();
    return result;
  };
  const Goal goal = goal_for(problem.request, problem.trace(), budget);
  const Precision precision = in_float ? Precision::float32 : Precision::float64;
  return lanczos({cost::on_matrix(lower.rows(), precision, goal.expected_count), times, error},
                 goal, problem.team);
}

}  // namespace

Ritz lanczos_on_matrix(Matrix& lower, double error, const Problem& problem, double budget) {
  Ritz ritz;
  bool in_float = cost::matrix_precision(lower.rows(), problem.request) == Precision::float32;
  if (in_float) {
    const double rounding = kRoundoff<float> * longest_row(lower);
    in_float = cost::leaves_room_for_float(problem, error, rounding);
    if (in_float) ritz = lanczos_on<float>(lower, error + rounding, problem, budget);
  }
  if (!in_float || ritz.ending == Ending::too_inexact) {
    ritz = lanczos_on<double>(lower, error, problem, budget);
  }
  return ritz;
}

}  // namespace eigenpca
