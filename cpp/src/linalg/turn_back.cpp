// From eigenvectors of the tridiagonal form to those of the matrix.
#include <type_traits>
#include <vector>

#include "linalg/tridiagonal.hpp"

namespace eigenpca {
namespace {

// Reflections are applied this many at a time, to this many vectors.
constexpr Index kBlockReflectors = 48;
constexpr Index kTileVectors = 32;
// Entries of a unit vector whose squares add up to less than this are lost in its rounding.
constexpr double kLostSquares = 1e-34;

// With the reflectors of a block as the rows of V, their product from the first to the last is
// I - V'W V, where W's inverse is the upper triangle of V V' with 1 / tau on its diagonal (Puglisi,
// 1992). Returns -W.
Plain<double> negated_factor(const ConstMatrixRef& v, const Eigen::Ref<const Vector>& tau) {
  Matrix products = Matrix::Zero(v.rows(), v.rows());
  add_dots(lines_of<double>(v), v, products);
  Matrix factor = Matrix::Zero(v.rows(), v.rows());
  for (Index j = 0; j < v.rows(); ++j) {
    for (Index i = 0; i < j; ++i) {
      factor(i, j) =
          -tau[j] * factor.row(i).segment(i, j - i).dot(products.row(j).segment(i, j - i));
    }
    factor(j, j) = -tau[j];
  }
  return Plain<double>::of(factor);
}

// How many of the first entries are negligible in all these vectors. The reduction is Lanczos's
// process from the last row up, so a large value's vector has died away long before the first.
Index negligible_entries(const ConstMatrixRef& vectors) {
  Index least = vectors.cols();
  for (const auto& z : vectors.rowwise()) {
    Index count = 0;
    for (double squares = 0; count < least; ++count) {
      squares += z[count] * z[count];
      if (squares > kLostSquares) break;
    }
    least = count;
  }
  return least;
}

// Z Q' = Z H(1) H(2) ..., so a block takes Z to Z - (Z V') W V.
class Turner {
 public:
  Turner(const TridiagonalForm& form, Index height, Index skipped, bool has_floats, int workers,
         Team& team)
      : form_(form), height_(height), blocks_(ceil_div(form.t.size() - 1, height)) {
    team.for_each(static_cast<Index>(blocks_.size()), workers, [&](Index b, int) {
      const StridedMap<double> v = reflectors<double>(b);
      if (v.cols() <= skipped) return;
      blocks_[b].factor = negated_factor(v, form.tau.segment(b * height + 1, v.rows()));
      if (has_floats) blocks_[b].floats = Plain<float>::of(v);
    });
  }

  // The vectors go through all the blocks while they stay in the cache. The long products are in T.
  template <class T>
  void turn(MatrixRef vectors) const {
    constexpr bool is_coarse = std::is_same_v<T, float>;
    const Index count = vectors.rows();
    const Index skipped = negligible_entries(vectors);
    const auto tile = Plain<double>::of(vectors);
    const Plain<double> dots(height_, count), coefficients(height_, count);
    const Plain<float> float_tile(is_coarse ? count : 0, tile.cols());
    const Plain<float> float_coefficients(is_coarse ? height_ : 0, count);
    const auto operand = [](const StridedMap<double>& cells, const Plain<float>& space) {
      if constexpr (is_coarse) {
        space.set(cells);
        return space.corner(cells.rows(), cells.cols());
      } else {
        return cells;
      }
    };
    for (Index b = 0; b < static_cast<Index>(blocks_.size()); ++b) {
      if (reflectors<double>(b).cols() <= skipped) continue;
      const StridedMap<T> v = reflectors<T>(b);
      auto along = dots.corner(v.rows(), count);            // V Z'
      auto amounts = coefficients.corner(v.rows(), count);  // -W'V Z'
      auto z = tile.corner(count, v.cols());
      add_dots(lines_of<T>(v), operand(z, float_tile), along.setZero());
      add_combinations(lines_of<double>(along), blocks_[b].factor.map(), amounts.setZero());
      add_combinations(lines_of<T>(v), operand(amounts, float_coefficients), z);
    }
    vectors = tile.map();
  }

 private:
  struct Block {
    Plain<double> factor;  // -W
    Plain<float> floats;   // V, if it is needed so
  };

  template <class T>
  StridedMap<T> reflectors(Index b) const {
    if constexpr (std::is_same_v<T, float>) {
      return blocks_[b].floats.map();
    } else {
      const Span own = piece(b, height_, form_.t.size() - 1);
      return {form_.reflectors.row(own.first + 1), own.count, own.end(), form_.reflectors.stride()};
    }
  }

  const TridiagonalForm& form_;
  Index height_;
  std::vector<Block> blocks_;
};

// Takes from the vectors what lies along these orthonormal ones, and restores their length.
void make_orthogonal(MatrixRef vectors, const ConstMatrixRef& others) {
  const Plain<double> along(others.rows(), vectors.rows());
  add_dots(lines_of<double>(others), vectors, along.map().setZero());
  along.map() *= -1;
  add_combinations(lines_of<double>(others), along.map(), vectors);
  for (auto z : vectors.rowwise()) z *= 1 / z.norm();
}

}  // namespace

void complete_reflectors(TridiagonalForm& form) {
  const Index size = form.t.size();
  for (Index i = 1; i < size; ++i) {
    form.reflectors.row(i)[i - 1] = 1;
    Vector::Map(form.reflectors.row(i) + i, std::min(kBlockReflectors, size - i)).setZero();
  }
}

void turn_back(const TridiagonalForm& form, Matrix& vectors, Index n_fine, Team& team) {
  const Index size = form.t.size();
  const Index count = vectors.rows();
  // Making W costs as much as turning half as many vectors.
  const Index height = count < 2 * kBlockReflectors ? kBlockReflectors / 2 : kBlockReflectors;
  const Index tile_rows = n_fine < 4 * kTileVectors ? kTileVectors / 2 : kTileVectors;
  const int workers = team.parts(2.0 * size * size * (count + height));
  const Turner turner(form, height, negligible_entries(vectors), n_fine < count, workers, team);
  // The last tiles take longest, and go first.
  const auto for_tiles = [&](Span all, Index each, const auto& action) {
    const Index tiles = ceil_div(all.count, each);
    team.for_each(tiles, workers, [&](Index index, int) {
      const Span own = piece(tiles - 1 - index, each, all);
      action(vectors.middleRows(own.first, own.count));
    });
  };
  for_tiles({0, n_fine}, tile_rows, [&](const MatrixRef& tile) { turner.turn<double>(tile); });
  for_tiles({n_fine, count - n_fine}, kTileVectors, [&](const MatrixRef& tile) {
    turner.turn<float>(tile);
    make_orthogonal(tile, vectors.topRows(n_fine));
  });
}

}  // namespace eigenpca
