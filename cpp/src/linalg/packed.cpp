#include "linalg/packed.hpp"

namespace eigenpca {
namespace {

// Packs the left operand a band of rows at a time, so that no whole copy of it is made.
Matrix multiply_packed(const ConstMatrixRef& left, const Packed<double>& right, Team& team) {
  constexpr Index band = 4 * kernels::kPanelMultiple;
  Matrix result = zeros(left.rows(), right.cols());
  Packed<double> packed(std::min(band, left.rows()), left.cols());
  for (Index index = 0; index < ceil_div(left.rows(), band); ++index) {
    const Span rows = piece(index, band, left.rows());
    packed.set(left.middleRows(rows.first, rows.count));
    run(product(packed.at(), right.at(), left.cols(), result.middleRows(rows.first, rows.count)),
        team);
  }
  return result;
}

}  // namespace

Matrix multiply(const ConstMatrixRef& left, const ConstMatrixRef& right, Team& team) {
  return multiply_packed(left, Packed<double>::of(right), team);
}

Matrix multiply_transposed(const ConstMatrixRef& left, const ConstMatrixRef& right, Team& team) {
  return multiply_packed(left, Packed<double>::of_transposed(right), team);
}

}  // namespace eigenpca
