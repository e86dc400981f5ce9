// The parts of the symmetric eigenproblem: S = Q T Q' with T tridiagonal, then all values of T,
// then only the vectors that are asked for. S has been scaled so that its largest entry is about 1.
//
// Q = H(n - 1) ... H(1), with H(i) = I - tau_i v v'. That v is 1 in place i - 1 and 0 after it, and
// takes the place of row i in the matrix, up to the diagonal. LAPACK keeps it so too.
#pragma once

#include <optional>

#include "linalg/lines.hpp"

namespace eigenpca {

struct Tridiagonal {
  Vector diagonal;
  Vector beside;  // as long as the diagonal; the last entry is 0

  Index size() const { return diagonal.size(); }
};

struct TridiagonalForm {
  Plain<double> reflectors;
  Vector tau;
  Tridiagonal t;
};

// In reduction.cpp. `reflectors` holds S's lower triangle at first, and the vectors have their
// size.
void reduce_in_one_pass_a_step(TridiagonalForm& form, Team& team);

// In turn_back.cpp. After either reduction, completes each row of `reflectors` to the whole of its
// v.
void complete_reflectors(TridiagonalForm& form);
// From eigenvectors of T, one a row, to those of S; past the first `n_fine`, in float32.
void turn_back(const TridiagonalForm& form, Matrix& vectors, Index n_fine, Team& team);

// In bisection.cpp: from the largest down.
Vector all_values(const Tridiagonal& t, Team& team);

// In twisted.cpp: the vectors for these values in O(n) each, or nothing if they lie too close.
std::optional<Matrix> twisted_vectors(const Tridiagonal& t, const Vector& values, Team& team);

// From LAPACK or from Eigen. Vectors are in the order of falling values.
void reduce_in_blocks(TridiagonalForm& form, Team& team);
Matrix all_vectors(const Tridiagonal& t, int threads);

}  // namespace eigenpca
