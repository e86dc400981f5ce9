// A growing set of orthonormal vectors Q (size x length).
#pragma once

#include <variant>

#include "linalg/lines.hpp"

namespace eigenpca {

class Basis {
 public:
  // A row that shrinks by more than this has its rounding errors magnified as much, and is
  // orthogonalised again.
  static constexpr double kSafeShrinkage = 1.0 / 32;

  // It is held and multiplied in the precision, and is orthonormal to that.
  Basis(Index length, Team& team, RandomStream random = RandomStream(),
        const Precision& precision = kFloat64);

  Index size() const { return size_; }
  Index length() const { return length_; }

  void reserve(Index capacity);
  // The rows must be orthonormal, and orthogonal to the basis.
  void append(const ConstMatrixRef& rows);
  void shrink(Index size) { size_ = size; }

  // block -= C Q with C = block Q', over the vectors from `first` on. Returns C.
  Matrix remove_span(Matrix& block, Index first = 0) const;

  // C Q, over the vectors from `first` on.
  Matrix combine(const ConstMatrixRef& coefficients, Index first = 0) const;

  // Makes the rows orthonormal, in order, and orthogonal to the basis. A row with nothing new in it
  // gives way to a random one. `lengths` are the rows' lengths before the remove_span just done.
  void finish_orthonormalising(Matrix& block, Vector lengths);
  void orthonormalise(Matrix& block);

  // Random rows that could be appended.
  Matrix random_block(Index count);

 private:
  void remove_span_twice(Matrix& block) const;

  std::variant<Plain<double>, Plain<float>> vectors_;
  Index length_;
  double roundoff_;
  Index size_ = 0;
  Team& team_;
  RandomStream random_;
};

}  // namespace eigenpca
