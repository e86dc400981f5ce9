// Passes over the lower triangle of a symmetric matrix, on a team of threads.
#pragma once

#include <cmath>

#include "linalg/matrix.hpp"
#include "platform/team.hpp"

namespace eigenpca {

// One of some bands of a triangle's rows that have about as many cells each.
inline Span band_of_triangle(Index part, Index parts, Index size, Index multiple = 1) {
  const auto edge = [&](Index at) {
    const auto row = static_cast<Index>(size * std::sqrt(1.0 * at / parts));
    return at == parts ? size : row / multiple * multiple;
  };
  return {edge(part), edge(part + 1) - edge(part)};
}

// Calls visit(i) for a quick job on each row. Successive passes give a thread the same band as a
// rule, and so find it in that thread's cache.
template <class Visit>
void for_each_lower_row(Index size, Team& team, const Visit& visit) {
  constexpr double cell_cost = 30;  // of the square, in flops of the product kernel
  const int parts = team.parts(cell_cost * size * size);
  team.for_each(parts, parts, [&](Index part, int) {
    const Span band = band_of_triangle(part, parts, size);
    for (Index i = band.first; i < band.end(); ++i) visit(i);
  });
}

// The same with visit(i, row i up to the diagonal).
template <class T, class Visit>
void for_each_lower_row(RowMatrix<T>& lower, Team& team, const Visit& visit) {
  for_each_lower_row(lower.rows(), team,
                     [&](Index i) { visit(i, Eigen::RowVectorX<T>::Map(&lower(i, 0), i + 1)); });
}

// Each changes the lower triangle alone:   S += other,   S += u v',   S = F S F.
void add_lower(Matrix& lower, const Matrix& other, Team& team);
void add_outer_product(Matrix& lower, const Vector& u, const Vector& v, Team& team);
void scale_symmetric(Matrix& lower, const Vector& factors, Team& team);

}  // namespace eigenpca
