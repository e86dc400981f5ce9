// PCA in plain loops that share nothing with the library, and the contract as checks against it.
#pragma once

#include "data.hpp"

namespace eigenpca::test {

double rtol_of(Type type);

// The matrix A of the contract: X centred, scaled and weighted. Its cells are right to a few
// roundings of their column's spread, a hundredth of the contract's floor.
struct Reference {
  // The spectrum is found by Jacobi rotations, unless it is known. Values left out of it are 0.
  explicit Reference(const Table& X, const Options& options = {}, Values known_spectrum = {});

  Table A;
  Values mean, scale, variance;  // of each column; the variance is in scaled units
  Values singular_values;        // min(n, d) of them
  double divisor = 0;
};

// For matrices too large for Jacobi rotations: the leading values by a dense float64 route, once
// their vectors have passed check_contract.
Reference by_dense_route(const Table& X, Options options);

// The three clauses of the contract, the sign rule, and every statistic that follows from them.
// Features of the model beyond the reference's are taken to be 0 in every row.
void check_contract(const Model& model, const Reference& reference, Type type = Type::float64);

// Row i of X, centred and scaled as the model says, and its scores before any whitening.
Values standardised(const Model& model, const Table& X, Index i);
Values scores(const Model& model, const Values& row);
// V' t: the combination of the components with these scores.
Values combined(const Model& model, const Values& scores);

double dot(const double* a, const double* b, Index count);
double length(const Values& values);

}  // namespace eigenpca::test
