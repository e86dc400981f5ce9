// The matrix that a pass sees. With w the weights, its cell (i, j) is
//   A(i, j) = sqrt(w_i) * (X(i, j) - shift_j) * factor_j.
#pragma once

#include <vector>

#include "input/rows.hpp"
#include "input/shift.hpp"

namespace eigenpca {

struct Centring {
  Shift shift;
  Vector factor;
  // In rising order, the columns whose shift is large beside their spread. Sparse passes subtract
  // it from every cell there; elsewhere they leave the zeros alone and correct the result.
  std::vector<Index> far_columns;

  static Centring identity(Index cols) { return {Shift::zero(cols), Vector::Ones(cols), {}}; }
};

// A column is far when its squared shift exceeds this many times its variance. Correcting for a
// smaller shift afterwards cancels two bits at most, and a sparse column is mostly filled by then.
constexpr double kFarShift = 3;

// M = A or M = A', whichever is wanted as the matrix with the long side down: length x width.
struct Oriented {
  const Rows& rows;
  const Centring& centring;
  bool transposed = false;
  const Vector* extra_factors = nullptr;  // one for each column of M
  bool omits_weights = false;
  Index first_row =
      0;  // if M is a chunk: where it starts in the whole, so that no two dither alike

  Index length() const { return transposed ? rows.cols() : rows.n_rows(); }
  Index width() const { return transposed ? rows.n_rows() : rows.cols(); }
  // Where a block of M lies in memory, to be prefetched while the one before it is multiplied.
  kernels::Lookahead locate(Span down, Span across) const {
    return transposed ? rows.source().locate(across, down) : rows.source().locate(down, across);
  }
};

}  // namespace eigenpca
