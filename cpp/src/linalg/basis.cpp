#include "linalg/basis.hpp"

#include <algorithm>
#include <stdexcept>

#include "linalg/decompositions.hpp"

namespace eigenpca {
namespace {

// A row that shrinks by more than this has its rounding errors magnified as much, and is
// orthogonalised again.
constexpr double kSafeShrinkage = 1.0 / 32;
// Blocks that need a second round are close to dependent, which their rows' shrinkage understates.
constexpr double kSafeShrinkageAgain = 0.7;
// A unit row that shrinks to this lay in the span but for rounding.
constexpr double kNothingNew = 1e-8;
constexpr int kMostRounds = 8;

}  // namespace

void Basis::reserve(Index capacity) {
  if (capacity <= vectors_.rows()) return;
  Packed<double> larger(capacity, length());
  larger.set_rows_of(vectors_, size_);
  vectors_ = std::move(larger);
}

void Basis::append(const ConstMatrixRef& rows) {
  if (rows.rows() == 0) return;
  // Products read rows in whole groups, from wherever they start.
  reserve(size_ + rows.rows() + kernels::kRowMultiple);
  vectors_.set(rows, size_);
  size_ += rows.rows();
}

Matrix Basis::remove_span(Matrix& block, Index first) const {
  const Index count = size_ - first;
  Matrix transposed = Matrix::Zero(count, block.rows());
  if (count == 0) return transposed.transpose();
  const auto columns = Packed<double>::of_transposed(block);
  run(product(vectors_.at(first), columns.at(), length(), transposed), team_);
  const auto negated = Packed<double>::of(-transposed);
  run(transposed_product(negated.at(), vectors_.at(first), count, block), team_);
  return transposed.transpose();
}

Matrix Basis::combine(const ConstMatrixRef& coefficients, Index first) const {
  Matrix result = zeros(coefficients.rows(), length());
  const auto packed = Packed<double>::of(coefficients);
  run(product(packed.at(), vectors_.at(first), coefficients.cols(), result), team_);
  return result;
}

void Basis::finish_orthonormalising(Matrix& block, Vector lengths) {
  for (int round = 0; round < kMostRounds; ++round) {
    const Vector independent = orthonormalise_rows(block, team_.size());
    const double safe = round == 0 ? kSafeShrinkage : kSafeShrinkageAgain;
    if (size_ == 0 || (independent.array() > safe * lengths.array()).all()) return;
    for (Index i = 0; round > 0 && i < block.rows(); ++i) {
      if (independent[i] <= kNothingNew * lengths[i])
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
