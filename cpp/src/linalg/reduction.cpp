// Householder's reduction to tridiagonal form.
#include <cmath>
#include <utility>

#include "linalg/triangle.hpp"
#include "linalg/tridiagonal.hpp"

namespace eigenpca {
namespace {

// A row whose squares add up to less is taken for 0: they may have lost digits to underflow.
constexpr double kNegligibleSquares = 1e-200;
// What a step costs for each cell of the square, in flops of the product kernel.
constexpr double kStepCost = 12;
// A thread with more than about this many cells takes them in bands of this many rows.
constexpr Index kCachedCells = 60'000;
constexpr Index kBandRows = 16;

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
    const auto rows_of = [&](Index part) {
      return band_of_triangle(part, parts, i, kernels::kRowMultiple);
    };
    team.for_each(parts, parts, [&](Index part, int) {
      double* const y = vectors.row(1 + part);
      const Span rows = rows_of(part);
      Row(y, rows.end()).setZero();
      // Every other step goes backwards, and so begins with the rows that are still in the cache.
      const Index bands = i * rows.count < kCachedCells ? 1 : ceil_div(rows.count, kBandRows);
      for (Index band = 0; band < bands; ++band) {
        const Span own =
            stretch(i % 2 == 0 ? band : bands - 1 - band, bands, rows.count, kernels::kRowMultiple);
        kernels::active_set().reflect(
            {s.data(), s.stride(), rows.first + own.first, rows.first + own.end(), u, w, v, y});
      }
    });
    Row y(vectors.row(parts), i);
    for (Index part = 1; part < parts; ++part)
      y.head(rows_of(part).first) += Row(vectors.row(part), rows_of(part).first);
    Row(w, i) = tau * y - tau * tau / 2 * y.dot(Row(v, i)) * Row(v, i);
    u = v;
  }
}

}  // namespace eigenpca
