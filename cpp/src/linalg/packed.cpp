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
Packed<T> pack_symmetric(const Matrix& lower, Team& team) {
  constexpr Index band = kernels::kPanelMultiple;
  const Index size = lower.rows();
  Packed<T> packed(size, size);
  team.for_each(ceil_div(size, band), team.parts(50.0 * size * size), [&](Index index, int) {
    const auto [first, count] = piece(index, band, size);
    const Index below = first + count;
    const Matrix square = lower.block(first, first, count, count).selfadjointView<Eigen::Lower>();
    if (first > 0) packed.set_transposed(lower.block(first, 0, count, first), 0, first);
    packed.set(square, first, first);
    if (below < size) packed.set(lower.block(below, first, size - below, count), below, first);
  });
  return packed;
}

template Packed<float> pack_symmetric(const Matrix&, Team&);
template Packed<double> pack_symmetric(const Matrix&, Team&);

}  // namespace eigenpca
