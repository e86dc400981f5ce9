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

template <class T>
Packed<T> pack_symmetric(const Matrix& lower, const Vector& factors, Team& team) {
  constexpr Index side = kernels::kPanelMultiple;
  const Index size = lower.rows();
  const Index bands = ceil_div(size, side);
  Packed<T> packed(size, size);
  team.for_each(bands, team.parts(50.0 * size * size), [&](Index task, int) {
    const Span rows = piece(bands - 1 - task, side, size);
    Matrix scratch(rows.count, side);
    for (Index first = 0; first <= rows.first; first += side) {
      const Index count = std::min(side, size - first);
      auto square = scratch.leftCols(count);
      square = factors.segment(rows.first, rows.count).asDiagonal() *
               lower.block(rows.first, first, rows.count, count) *
               factors.segment(first, count).asDiagonal();
      if (first < rows.first) {
        packed.set_transposed(square, first, rows.first);
      } else {
        for (Index i = 1; i < count; ++i) square.col(i).head(i) = square.row(i).head(i).transpose();
      }
      packed.set(square, rows.first, first);
    }
  });
  return packed;
}

template Packed<float> pack_symmetric(const Matrix&, const Vector&, Team&);
template Packed<double> pack_symmetric(const Matrix&, const Vector&, Team&);

}  // namespace eigenpca
