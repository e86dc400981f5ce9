#include <Eigen/Eigenvalues>
#include <cmath>
#include <stdexcept>

#include "base/tuning.hpp"
#include "linalg/decompositions.hpp"
#include "linalg/triangle.hpp"
#include "linalg/tridiagonal.hpp"

namespace eigenpca {
namespace {

// The most that Eigen's solver is given, on the stack.
constexpr Index kTinySize = Tuning{}.largest_tiny_eigenproblem;

}  // namespace

SymmetricEigen::SymmetricEigen(const ConstMatrixRef& lower, Team& team) : team_(team) {
  const Index size = lower.rows();
  if (size <= std::min(kTinySize, tuning.largest_tiny_eigenproblem)) {
    using Tiny = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kTinySize, kTinySize>;
    const Eigen::SelfAdjointEigenSolver<Tiny> solver(lower);
    if (solver.info() != Eigen::Success) {
      throw std::runtime_error("the symmetric eigensolver did not converge");
    }
    values_ = solver.eigenvalues().reverse();
    tiny_vectors_ = solver.eigenvectors().rowwise().reverse().transpose();
    return;
  }
  Vector peaks(size);
  for_each_lower_row(size, team,
                     [&](Index i) { peaks[i] = lower.row(i).head(i + 1).cwiseAbs().maxCoeff(); });
  const double peak = std::max(std::numeric_limits<double>::min(), peaks.maxCoeff());
  unit_ = std::ldexp(1.0, std::ilogb(peak));
  form_ = std::make_unique<TridiagonalForm>(
      TridiagonalForm{{size, size}, Vector::Zero(size), {Vector(size), Vector::Zero(size)}});
  for_each_lower_row(size, team, [&](Index i) {
    form_->reflectors.map().row(i).head(i + 1) = lower.row(i).head(i + 1) * (1 / unit_);
  });
  size > tuning.largest_fused_reduction ? reduce_in_blocks(*form_, team)
                                        : reduce_in_one_pass_a_step(*form_, team);
  complete_reflectors(*form_);
  values_ = unit_ * all_values(form_->t, team);
}

SymmetricEigen::~SymmetricEigen() = default;

Matrix SymmetricEigen::vectors(Index count, Index n_fine) const {
  if (!form_) return tiny_vectors_.topRows(count);
  if (count == 0) return {0, values_.size()};
  std::optional<Matrix> vectors = twisted_vectors(form_->t, values_.head(count) / unit_, team_);
  if (!vectors) return by_sure_way(count);
  turn_back(*form_, *vectors, n_fine, team_);
  return std::move(*vectors);
}

Matrix SymmetricEigen::by_sure_way(Index count) const {
  if (!form_) return tiny_vectors_.topRows(count);
  Matrix vectors = all_vectors(form_->t, team_.size());
  vectors.conservativeResize(count, Eigen::NoChange);
  turn_back(*form_, vectors, count, team_);
  return vectors;
}

}  // namespace eigenpca
