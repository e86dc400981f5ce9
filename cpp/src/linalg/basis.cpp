#include "linalg/basis.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "linalg/decompositions.hpp"

namespace eigenpca {
namespace {

// Blocks that need a second round are close to dependent, which their rows' shrinkage understates.
constexpr double kSafeShrinkageAgain = 0.7;
constexpr int kMostRounds = 8;

// Cholesky QR loses the square of the rows' condition number in orthogonality. Below the first of
// these that is harmless, and below the second another round mends it.
constexpr double kConditionForOnce = 3;
constexpr double kConditionForTwice = 30;

// As orthonormalise_rows, but by products where the rows are far from dependent: with L L' = W W',
// the rows of L^-1 W are orthonormal.
Vector orthonormalise_quickly(Matrix& rows, Team& team) {
  const Index count = rows.rows();
  Vector independent = Vector::Ones(count);
  for (int round = 0; round < 2; ++round) {
    const auto given = Plain<double>::of(rows);
    Matrix products = Matrix::Zero(count, count);
    add_dots(lines_of<double>(given.map()), given, products, team);
    const Eigen::LLT<Matrix> factor(products);
    if (factor.info() != Eigen::Success ||
        !std::isnormal(products.diagonal().minCoeff() * kRoundoff<double>))
      break;
    const Matrix inverse = factor.matrixL().solve(Matrix::Identity(count, count));
    const double condition =
        (inverse.cwiseAbs() * products.diagonal().cwiseSqrt()).maxCoeff<Eigen::PropagateNaN>();
    if (!(condition <= kConditionForTwice)) break;
    independent.array() *= factor.matrixLLT().diagonal().array();
    add_combinations(lines_of<double>(given.map()), Plain<double>::of(inverse.transpose()),
                     rows.setZero(), team);
    if (condition <= kConditionForOnce) return independent;
  }
  return independent.cwiseProduct(orthonormalise_rows(rows, team.size()));
}

}  // namespace

Basis::Basis(Index length, Team& team, RandomStream random, const Precision& precision)
    : length_(length), roundoff_(precision.roundoff), team_(team), random_(random) {
  with_real(precision, [&](auto real) { vectors_ = Plain<decltype(real)>(0, length); });
}

void Basis::reserve(Index capacity) {
  std::visit(
      [&](auto& vectors) {
        if (capacity <= vectors.rows()) return;
        std::decay_t<decltype(vectors)> larger(capacity, length_);
        larger.corner(size_, length_) = vectors.corner(size_, length_);
        vectors = std::move(larger);
      },
      vectors_);
}

void Basis::append(const ConstMatrixRef& rows) {
  reserve(size_ + rows.rows());
  std::visit(
      [&](const auto& vectors) {
        using T = std::decay_t<decltype(*vectors.data())>;
        vectors.map().middleRows(size_, rows.rows()) = rows.template cast<T>();
      },
      vectors_);
  size_ += rows.rows();
}

Matrix Basis::remove_span(Matrix& block, Index first) const {
  Matrix transposed = Matrix::Zero(size_ - first, block.rows());
  if (size_ == first) return transposed.transpose();
  std::visit(
      [&](const auto& vectors) {
        using T = std::decay_t<decltype(*vectors.data())>;
        const auto lines = lines_of<T>(vectors.map().middleRows(first, size_ - first));
        add_dots(lines, Plain<T>::of(block), transposed, team_);
        add_combinations(lines, Plain<T>::of(-transposed), block, team_);
      },
      vectors_);
  return transposed.transpose();
}

Matrix Basis::combine(const ConstMatrixRef& coefficients, Index first) const {
  Matrix result = zeros(coefficients.rows(), length_);
  std::visit(
      [&](const auto& vectors) {
        using T = std::decay_t<decltype(*vectors.data())>;
        add_combinations(lines_of<T>(vectors.map().middleRows(first, coefficients.cols())),
                         Plain<T>::of(coefficients.transpose()), result, team_);
      },
      vectors_);
  return result;
}

void Basis::finish_orthonormalising(Matrix& block, Vector lengths) {
  for (int round = 0; round < kMostRounds; ++round) {
    const Vector independent = orthonormalise_quickly(block, team_);
    const double safe = round == 0 ? kSafeShrinkage : kSafeShrinkageAgain;
    if (size_ == 0 || (independent.array() > safe * lengths.array()).all()) return;
    for (Index i = 0; round > 0 && i < block.rows(); ++i) {
      // A row that shrinks so far lay in the span but for rounding.
      if (independent[i] <= std::sqrt(roundoff_) * lengths[i])
        block.row(i) = random_matrix(1, length(), random_);
    }
    lengths = block.rowwise().norm();
    remove_span_twice(block);
  }
  throw std::runtime_error("could not extend an orthonormal basis");
}

// Once is not enough for a basis that is itself orthonormal only to the contract's tolerance.
void Basis::remove_span_twice(Matrix& block) const {
  remove_span(block);
  remove_span(block);
}

void Basis::orthonormalise(Matrix& block) {
  Vector lengths = block.rowwise().stableNorm();
  remove_span_twice(block);
  finish_orthonormalising(block, std::move(lengths));
}

Matrix Basis::random_block(Index count) {
  Matrix block = random_matrix(count, length(), random_);
  orthonormalise(block);
  return block;
}

}  // namespace eigenpca
