// Householder's reduction to tridiagonal form, and the way back.
#include <cmath>
#include <utility>
#include <vector>

#include "linalg/tridiagonal.hpp"

namespace eigenpca {
namespace {

// A row whose squares add up to less is taken for 0: they may have lost digits to underflow.
constexpr double kNegligibleSquares = 1e-200;
// What a step costs for each cell of the square, in flops of the product kernel.
constexpr double kStepCost = 12;
// Reflections are applied this many at a time, to this many vectors.
constexpr Index kBlockReflectors = 48;
constexpr Index kTileVectors = 32;

using Row = Eigen::Map<Eigen::RowVectorXd>;

// Turns x into the v of the reflection that takes it to (0, ..., 0, beta). Returns tau and beta.
std::pair<double, double> make_reflector(Row x) {
  auto rest = x.head(x.size() - 1);
  const double last = std::exchange(x[x.size() - 1], 1);
  const double squares = rest.squaredNorm();
  if (squares < kNegligibleSquares) return {0, last};
  const double beta = -std::copysign(std::sqrt(squares + last * last), last);
  rest *= 1 / (last - beta);
  return {(beta - last) / beta, beta};
}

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

}  // namespace

// H S H = S - v w' - w v', where w = tau S v - (tau^2 / 2)(v'S v) v. Each step's update waits for
// the next step's product, so that the matrix passes through the processor once for both.
void reduce_in_one_pass_a_step(TridiagonalForm& form, Team& team) {
  const Plain<double>& s = form.reflectors;
  const Index size = s.rows();
  const Plain<double> vectors(1 + team.size(), size);  // w, then each part's S v
  vectors.map().row(0).setZero();
  double* const w = vectors.row(0);
  const double* u = w;  // the last step's v
  // Threads are worth starting for the whole of the work, if not for one step.
  team.for_each(team.size(), team.parts(kStepCost * size * size * size / 3), [](Index, int) {});
  for (Index i = size - 1; i >= 0; --i) {
    double* const v = s.row(i);
    Row(v, i + 1) -= u[i] * Row(w, i + 1) + w[i] * Eigen::RowVectorXd::Map(u, i + 1);
    form.t.diagonal[i] = v[i];
    if (i == 0) break;
    const auto [tau, beta] = make_reflector({v, i});
    form.tau[i] = tau;
    form.t.beside[i - 1] = beta;

    const int parts = team.parts(kStepCost * i * i);
    const auto edge = [&](Index part) {
      const auto row = static_cast<Index>(i * std::sqrt(1.0 * part / parts));
      return part == parts ? i : row / kernels::kRowMultiple * kernels::kRowMultiple;
    };
    team.for_each(parts, parts, [&](Index part, int) {
      double* const y = vectors.row(1 + part);
      Row(y, edge(part + 1)).setZero();
      kernels::active_set().reflect({s.data(), s.stride(), edge(part), edge(part + 1), u, w, v, y});
    });
    Row y(vectors.row(parts), i);
    for (Index part = 1; part < parts; ++part)
      y.head(edge(part)) += Row(vectors.row(part), edge(part));
    Row(w, i) = tau * y - tau * tau / 2 * y.dot(Row(v, i)) * Row(v, i);
    u = v;
  }
}

void complete_reflectors(TridiagonalForm& form) {
  const Index size = form.t.size();
  for (Index i = 1; i < size; ++i) {
    form.reflectors.row(i)[i - 1] = 1;
    Row(form.reflectors.row(i) + i, std::min(kBlockReflectors, size - i)).setZero();
  }
}

// Z Q' = Z H(1) H(2) ..., so a block takes Z to Z - (Z V') W V. Each tile of Z goes through all the
// blocks while it stays in the cache.
void turn_back(const TridiagonalForm& form, Matrix& vectors, Team& team) {
  const Index size = form.t.size();
  const Index count = vectors.rows();
  // Making W costs as much as turning half as many vectors.
  const Index height = count < 2 * kBlockReflectors ? kBlockReflectors / 2 : kBlockReflectors;
  const Index blocks = ceil_div(size - 1, height);
  const auto block_at = [&](Index b) {
    const Span own = piece(b, height, size - 1);
    return StridedMap<double>(form.reflectors.row(own.first + 1), own.count, own.end(),
                              form.reflectors.stride());
  };
  const int workers = team.parts(2.0 * size * size * (count + height));
  std::vector<Plain<double>> factors(blocks);
  team.for_each(blocks, workers, [&](Index b, int) {
    factors[b] = negated_factor(block_at(b), form.tau.segment(b * height + 1, block_at(b).rows()));
  });

  const Index tile_rows = count < 4 * kTileVectors ? kTileVectors / 2 : kTileVectors;
  team.for_each(ceil_div(count, tile_rows), workers, [&](Index index, int) {
    const Span rows = piece(index, tile_rows, count);
    const auto tile = Plain<double>::of(vectors.middleRows(rows.first, rows.count));
    const Plain<double> dots(height, rows.count), coefficients(height, rows.count);
    for (Index b = 0; b < blocks; ++b) {
      const StridedMap<double> v = block_at(b);
      auto along = dots.corner(v.rows(), rows.count);            // V Z'
      auto amounts = coefficients.corner(v.rows(), rows.count);  // -W'V Z'
      auto z = tile.corner(rows.count, v.cols());
      add_dots(lines_of<double>(v), z, along.setZero());
      add_combinations(lines_of<double>(along), factors[b].map(), amounts.setZero());
      add_combinations(lines_of<double>(v), amounts, z);
    }
    vectors.middleRows(rows.first, rows.count) = tile.map();
  });
}

}  // namespace eigenpca
