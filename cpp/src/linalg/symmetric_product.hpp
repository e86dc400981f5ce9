// Q S for a few vectors Q, from S's lower triangle. With H that triangle, its diagonal
// halved, S = H + H', so each piece of H is read from memory once and used twice.
#pragma once

#include "linalg/lines.hpp"

namespace eigenpca {

template <class T>
class SymmetricProduct {
 public:
  // It works on a copy that holds cell (i, j) times factors i and j, which products undo. Of a
  // large matrix that this would not change, only the squares on the diagonal are copied. The
  // matrix and the team must outlive it.
  SymmetricProduct(const Matrix& lower, const Vector& factors, Team& team);

  Matrix operator()(const Matrix& vectors) const;

 private:
  Index size() const { return undo_.size(); }
  // The copy of band b of H, which ends at the column of its last row.
  StridedMap<T> band(Index b) const;
  Index cells_before(Index b) const;

  const Matrix& lower_;
  bool is_in_place_;
  Vector undo_;
  Index band_rows_;
  Aligned<T> bands_;
  Team& team_;
};

}  // namespace eigenpca
