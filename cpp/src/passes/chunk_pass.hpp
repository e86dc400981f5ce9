// The passes over a source that is read in chunks, in two halves. Each function here has the
// arguments and the result of its namesake, sends that as an Order, and unpacks the findings.
// `carry_out` is the other half: it calls that namesake on one chunk in memory, and packs them.
#pragma once

#include "input/chunked.hpp"
#include "passes/outer_products.hpp"

namespace eigenpca::in_chunks {

Shift guessed_shift(const Rows& rows);
ColumnTotals column_totals(const Rows& rows, const Centring& centring);
Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors,
                      const Precision& precision);
Matrix combine_rows(const Oriented& matrix, const ConstMatrixRef& coefficients);
Matrix probe(const Rows& rows, const Centring& centring, const Matrix& probes, bool coarsely);

// These need chunks that hold whole rows of M.
OuterProducts outer_products(const Oriented& matrix, const Precision& precision);
OuterProducts sparse_scatter(const Oriented& matrix);
Eigen::MatrixXd triangular_factor(const Oriented& matrix, const Matrix* vectors, Team& team);

PartialState carry_out(const PassState& pass, Index chunk, const Input& cells, Team& team);

}  // namespace eigenpca::in_chunks
