// What can be shown of a scatter's eigenvalues, for less than it takes to find them.
#pragma once

#include "linalg/triangle.hpp"

namespace eigenpca {

// Squares between these neither over- nor underflow when they are added up and scaled.
constexpr double kLeastSquare = 1e-200;
constexpr double kGreatestSquare = 1e200;

// S scaled to a unit diagonal, without the constant columns' zeros, which become ones.
template <class T>
struct Correlation {
  Correlation(const Matrix& scatter, Team& team)
      : lower(scatter.rows(), scatter.cols()), norms(scatter.diagonal().cwiseSqrt()) {
    const Eigen::RowVectorXd factors =
        (norms.array() > 0).select(norms.cwiseInverse(), 0).transpose();
    for_each_lower_row(lower, team, [&](Index i, auto row) {
      row = (factors[i] * scatter.row(i).head(i + 1))
                .cwiseProduct(factors.head(i + 1))
                .template cast<T>();
      row[i] = 1;
    });
  }

  RowMatrix<T> lower;
  Vector norms;
};

// Whether S - diag(diagonal) is positive definite. Float32 can tell that if it is asked for a
// little more, and so may say no where it only just is.
bool exceeds(const Matrix& scatter, const Vector& diagonal, Team& team, bool may_be_coarse = true);

// The `count` largest. Quickly, they are lower bounds on those instead, as any Ritz values are: the
// ones of a random subspace after a few products.
Vector leading_values(const Matrix& scatter, Index count, bool quickly, Team& team);
// Whether so many of a matrix of this size are few enough for that.
bool are_quick(Index count, Index size);

}  // namespace eigenpca
