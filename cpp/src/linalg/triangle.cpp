#include "linalg/triangle.hpp"

namespace eigenpca {

void add_lower(Matrix& lower, const Matrix& other, Team& team) {
  for_each_lower_row(lower, team, [&](Index i, auto row) { row += other.row(i).head(i + 1); });
}

void add_outer_product(Matrix& lower, const Vector& u, const Vector& v, Team& team) {
  for_each_lower_row(lower, team,
                     [&](Index i, auto row) { row += u[i] * v.head(i + 1).transpose(); });
}

void scale_symmetric(Matrix& lower, const Vector& factors, Team& team) {
  for_each_lower_row(lower, team, [&](Index i, auto row) {
    row.array() = row.array() * factors[i] * factors.head(i + 1).transpose().array();
  });
}

}  // namespace eigenpca
