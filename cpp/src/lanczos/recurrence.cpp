#include "lanczos/recurrence.hpp"

#include <algorithm>
#include <cmath>

namespace eigenpca::lanczos {
namespace {

// A smaller block has too few entries to show its own error.
constexpr Index kLeastMeasuredBlock = 8;

}  // namespace

Recurrence::Recurrence(Index size, Index block, const Matrix* locked, RandomStream random,
                       Team& team, const Precision& basis)
    : team_(team),
      basis_(size, team, random, basis),
      locked_(locked != nullptr ? locked->rows() : 0),
      deflates_(locked != nullptr),
      coupled_from_(locked_) {
  if (locked != nullptr) basis_.append(*locked);
  next_ = basis_.random_block(std::min(block, unspanned()));
}

void Recurrence::reserve(Index capacity) {
  if (capacity <= t_.rows()) return;
  basis_.reserve(locked_ + capacity);
  t_.conservativeResize(capacity, capacity);
  entry_sizes_.conservativeResize(capacity);
}

bool Recurrence::step(const std::function<Matrix(const Matrix&)>& times) {
  team_.advance();
  const Index first = basis_.size();
  const Index block = next_.rows();
  reserve(basis_size() + block);
  basis_.append(next_);
  remainder_ = times(next_);
  if (!std::isfinite(remainder_.sum())) return false;

  // The three-term recurrence, then Gram-Schmidt against the whole basis.
  const Matrix coupled = basis_.remove_span(remainder_, coupled_from_);
  Vector lengths = remainder_.rowwise().norm();
  Matrix row = basis_.remove_span(remainder_);
  // The block inherits the basis's own loss of orthogonality, times what was removed over what is
  // left. Past an invariant space both are rounding, and that must not magnify it at each step.
  lengths = lengths.cwiseMax(row.rowwise().norm() / Basis::kSafeShrinkage);
  row.rightCols(coupled.cols()) += coupled;
  t_.block(first - locked_, 0, block, basis_size()) = row.rightCols(basis_size());

  const auto diagonal = row.rightCols(block);
  const auto uncoupled = row.middleCols(locked_, coupled_from_ - locked_);
  const double asymmetry = (diagonal - diagonal.transpose()).norm();
  const double stray = uncoupled.squaredNorm() + asymmetry * asymmetry / 2;
  noise_ = std::max(noise_, std::sqrt(stray / (uncoupled.size() + diagonal.size())));
  // A product's error goes with its length, which is far greater in the steps that find the largest
  // pairs. The uncoupled entries show those steps' errors again and again; the asymmetry does not.
  const double own = block >= kLeastMeasuredBlock ? asymmetry / block : noise_;
  entry_sizes_.segment(first - locked_, block).setConstant(own);
  sum_of_sizes_ += block * own;
  coupled_from_ = first;

  if (unspanned() >= block) {
    next_ = remainder_;
    // Deflation needs orthogonality to the last bit, so no shrinkage is safe for it.
    if (deflates_) lengths.setConstant(HUGE_VAL);
    basis_.finish_orthonormalising(next_, std::move(lengths));
  } else {
    next_ = unspanned() > 0 ? basis_.random_block(unspanned()) : Matrix();
  }
  return true;
}

void Recurrence::restart(const Pairs& kept) {
  restart_roundoffs_ = roundoffs();
  const Matrix vectors = ritz_vectors(kept.vectors);
  entry_sizes_.head(vectors.rows()) = sizes_of(kept.vectors);
  basis_.shrink(locked_);
  basis_.append(vectors);
  t_.topLeftCorner(vectors.rows(), vectors.rows()) = kept.values.asDiagonal();
  coupled_from_ = locked_;  // the next block is coupled to all of them
}

Vector Recurrence::sizes_of(const Matrix& eigenvectors) const {
  return eigenvectors.cwiseAbs2().lazyProduct(entry_sizes_.head(basis_size()));
}

// Twice the length of a row of the error, in the basis of those eigenvectors.
Vector Recurrence::spreads(const Matrix& eigenvectors) const {
  return 2 * (sizes_of(eigenvectors) * sum_of_sizes_)
                 .cwiseSqrt()
                 .cwiseMin(noise_ * std::sqrt(1.0 * basis_size()));
}

double Recurrence::roundoffs() const {
  return std::hypot(restart_roundoffs_, SymmetricEigen::roundoffs(basis_size()));
}

Vector Recurrence::residuals(const Matrix& eigenvectors) const {
  if (next_.rows() == 0) return Vector::Zero(eigenvectors.rows());
  // W lies in the span of the next block, so its parts along that have its lengths.
  Matrix parts = Matrix::Zero(remainder_.rows(), next_.rows());
  add_dots(lines_of<double>(remainder_), next_, parts);
  return (eigenvectors.rightCols(remainder_.rows()) * parts).rowwise().norm();
}

Matrix Recurrence::ritz_vectors(const Matrix& eigenvectors) const {
  return basis_.combine(eigenvectors, locked_);
}

}  // namespace eigenpca::lanczos
