#include "linalg/symmetric_product.hpp"

#include <vector>

namespace eigenpca {
namespace {

// The bytes of a piece of a band, which stays in the second-level cache between its two uses.
constexpr Index kPieceBytes = Index{288} * 1024;

// Taller bands run faster, and waste more on the zeros above the diagonal.
Index band_rows_for(Index size) { return kernels::kPanelMultiple / (size > 1500 ? 1 : 2); }

}  // namespace

template <class T>
StridedMap<T> SymmetricProduct<T>::band(Index b) const {
  const Span rows = piece(b, band_rows_, size());
  return {bands_.data() + b * (b + 1) / 2 * band_rows_ * band_rows_, rows.count, rows.end(),
          (b + 1) * band_rows_};
}

template <class T>
SymmetricProduct<T>::SymmetricProduct(const Matrix& lower, const Vector& factors, Team& team)
    : undo_(factors.cwiseInverse()), band_rows_(band_rows_for(lower.rows())), team_(team) {
  const Index bands = ceil_div(size(), band_rows_);
  bands_ = Aligned<T>(bands * (bands + 1) / 2 * band_rows_ * band_rows_);
  team.for_each(bands, team.parts(20.0 * size() * size()), [&](Index task, int) {
    const Index b = bands - 1 - task;
    StridedMap<T> copy = band(b);
    for (Index r = 0; r < copy.rows(); ++r) {
      const Index i = b * band_rows_ + r;
      const auto scaled = factors[i] * factors.head(i + 1).transpose();
      copy.row(r).head(i + 1) = lower.row(i).head(i + 1).cwiseProduct(scaled).template cast<T>();
      copy.row(r).tail(copy.cols() - i - 1).setZero();
      copy(r, i) /= 2;
    }
  });
}

template <class T>
Matrix SymmetricProduct<T>::operator()(const Matrix& vectors) const {
  const Index count = vectors.rows();
  const auto across = Plain<T>::of(vectors * undo_.asDiagonal());
  const auto down = Plain<T>::of(across.map().transpose());
  const Index bands = ceil_div(size(), band_rows_);
  const Index piece_cols = kPieceBytes / band_rows_ / static_cast<Index>(sizeof(T));
  const int parts = team_.parts(2.0 * count * size() * size());
  Matrix dots = Matrix::Zero(size(), count);  // H Q'
  std::vector<Matrix> combinations(parts);    // Q H, from each part's bands
  team_.for_each(parts, parts, [&](Index part, int) {
    Matrix& own = combinations[part].setZero(count, size());
    // Dealt there and back, the bands give each part about the same area.
    for (Index b = 0; b < bands; ++b) {
      const Index turn = (bands - 1 - b) % (2 * Index{parts});
      if (std::min(turn, 2 * parts - 1 - turn) != part) continue;
      const Span rows = piece(b, band_rows_, size());
      for (Index index = 0; index < ceil_div(rows.end(), piece_cols); ++index) {
        const auto [first, cols] = piece(index, piece_cols, rows.end());
        const auto lines = lines_of<T>(band(b).middleCols(first, cols));
        add_dots(lines, across.map().middleCols(first, cols),
                 dots.middleRows(rows.first, rows.count));
        add_combinations(lines, down.map().middleRows(rows.first, rows.count),
                         own.middleCols(first, cols));
      }
    }
  });
  Matrix result = dots.transpose();
  for (const Matrix& own : combinations) result += own;
  result *= undo_.asDiagonal();
  return result;
}

template class SymmetricProduct<float>;
template class SymmetricProduct<double>;

}  // namespace eigenpca
