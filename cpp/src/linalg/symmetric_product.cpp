#include "linalg/symmetric_product.hpp"

#include <vector>

#include "base/tuning.hpp"

namespace eigenpca {
namespace {

// The bytes of a piece of a band, which stays in the second-level cache between its two uses.
constexpr Index kPieceBytes = Index{288} * 1024;

// Taller bands run faster, and waste more on the zeros above the diagonal.
Index band_rows_for(Index size) { return kernels::kPanelMultiple / (size > 1500 ? 1 : 2); }

// Rows that lie a multiple of this many cells apart would evict each other from the cache.
constexpr Index kClashingStride = 256;

}  // namespace

template <class T>
Index SymmetricProduct<T>::cells_before(Index b) const {
  return (is_in_place_ ? b : b * (b + 1) / 2) * band_rows_ * band_rows_;
}

template <class T>
StridedMap<T> SymmetricProduct<T>::band(Index b) const {
  const Span rows = piece(b, band_rows_, size());
  return {bands_.data() + cells_before(b), rows.count, is_in_place_ ? rows.count : rows.end(),
          (is_in_place_ ? 1 : b + 1) * band_rows_};
}

template <class T>
SymmetricProduct<T>::SymmetricProduct(const Matrix& lower, const Vector& factors, Team& team)
    : lower_(lower),
      is_in_place_(std::is_same_v<T, double> && (factors.array() == 1).all() &&
                   8.0 * lower.size() > tuning.cached_bytes && lower.rows() % kClashingStride != 0),
      undo_(factors.cwiseInverse()),
      band_rows_(band_rows_for(lower.rows())),
      team_(team) {
  const Index bands = ceil_div(size(), band_rows_);
  bands_ = Aligned<T>(cells_before(bands));
  team.for_each(bands, team.parts(40.0 * cells_before(bands)), [&](Index task, int) {
    const Index b = bands - 1 - task;
    StridedMap<T> copy = band(b);
    const Index first = is_in_place_ ? b * band_rows_ : 0;
    for (Index r = 0; r < copy.rows(); ++r) {
      const Index i = b * band_rows_ + r;
      const Index count = i + 1 - first;
      const auto scaled = factors[i] * factors.segment(first, count).transpose();
      copy.row(r).head(count) =
          lower.row(i).segment(first, count).cwiseProduct(scaled).template cast<T>();
      copy.row(r).tail(copy.cols() - count).setZero();
      copy(r, count - 1) /= 2;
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
      const auto multiply = [&](const kernels::Lines<T>& all, Index first_col) {
        for (Index index = 0; index < ceil_div(all.length, piece_cols); ++index) {
          const Span cols = piece(index, piece_cols, all.length);
          const auto lines = part_of(all, {0, rows.count}, cols);
          add_dots(lines, across.map().middleCols(first_col + cols.first, cols.count),
                   dots.middleRows(rows.first, rows.count));
          add_combinations(lines, down.map().middleRows(rows.first, rows.count),
                           own.middleCols(first_col + cols.first, cols.count));
        }
      };
      const Index in_place = rows.end() - band(b).cols();
      if constexpr (std::is_same_v<T, double>)
        multiply(lines_of<T>(lower_.block(rows.first, 0, rows.count, in_place)), 0);
      multiply(lines_of<T>(band(b)), in_place);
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
