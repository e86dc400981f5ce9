// A symmetric positive semi-definite matrix S that is known only by its products.
#pragma once

#include <functional>
#include <optional>

#include "linalg/matrix.hpp"

namespace eigenpca::lanczos {

// Costs are in flops of the product kernel.
struct OperatorCost {
  Index size;         // S is size x size
  Index block;        // how many vectors to multiply at once
  double per_vector;  // the cost of multiplying one
  // To hold the basis in. It need be no finer than the products.
  Precision basis = kFloat64;
};

// What is known beforehand of the products' errors. For an eigenvalue t, with t1 the largest, they
// come to   absolute + of_cells sqrt(t1) + relative t.   Lanczos measures the rest as it goes.
struct OperatorError {
  double absolute = 0;  // how far S is from the matrix that it stands for
  double of_cells = 0;  // where S = M'M, the norm of the error in M, doubled
  // A bias of the sums, which acts like a change of S and so cannot be measured.
  double relative = 0;
  // A sure bound on of_cells, where the pairs of M'M are themselves the answer. Singular values
  // move by no more than the error in M, so this times sqrt(t) will do in place of the second term.
  std::optional<double> most_of_cells{};
};

struct Operator {
  OperatorCost cost;
  std::function<Matrix(const Matrix&)> times;  // Q -> Q S, with a vector in each row of Q
  OperatorError error;
};

}  // namespace eigenpca::lanczos
