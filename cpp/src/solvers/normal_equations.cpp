// The covariance and Gram solvers: the eigenpairs of M'M, with M = A or M = A'.
#include <algorithm>

#include "solvers/solvers.hpp"
#include "solvers/varying_columns.hpp"

namespace eigenpca {
namespace {

std::optional<Scatter> form(Problem& problem, bool transposed, Precision precision) {
  if (transposed) problem.measure();
  Scatter scatter =
      transposed ? Scatter::of(problem.oriented(true), precision, problem.team)
                 : Scatter::about_mean(problem.rows, problem.center, precision, problem.team);
  if (!scatter.is_finite()) return std::nullopt;
  if (!transposed) {
    problem.adopt(scatter.moments);
    const Vector further = problem.standard().frame.factor.cwiseQuotient(scatter.factors);
    scatter.rescale((scatter.squares().array() > 0).select(further, 1));
  }
  return scatter;
}

class NormalSolver {
 public:
  NormalSolver(Problem& problem, bool transposed, Precision precision, Scatter scatter)
      : problem_(problem),
        request_(problem.request),
        transposed_(transposed),
        precision_(precision),
        error_(scatter.error().total()),
        width_(scatter.lower.rows()),
        lower_(std::move(scatter.lower)),
        columns_(lower_),
        size_(lower_.rows()) {}

  std::optional<Spectrum> solve(Decomposition way) {
    const bool named = way == Decomposition::lanczos;
    const bool cheaper =
        way == Decomposition::cheapest && cost::prefers_lanczos_on_matrix(lower_, request_);
    Ritz ritz;
    if (request_.count.value_or(1) <= size_ && (named || cheaper)) {
      const double budget = cost::eigenpairs(size_, cost::expected_count(request_));
      const double patience = named ? std::max(10 * budget, 1e10) : budget;
      ritz = lanczos_on_matrix(lower_, error_, problem_, patience);
      if (ritz.ending == Ending::too_inexact && precision_ == Precision::float32 &&
          !cost::prefers_refinement(size_ - ritz.good, size_)) {
        return std::nullopt;
      }
    }
    if (ritz.ending == Ending::converged && !request_.needs_whole_spectrum()) {
      const Index count = ritz.pairs.values.size();
      if (!is_decided(ritz.pairs.values, count)) return std::nullopt;
      const Index trusted = (ritz.pairs.values.array() > 0).count();
      return spectrum(ritz.pairs.values, columns_.restore(std::move(ritz.pairs.vectors)), trusted,
                      Solver::krylov, ritz.error_share);
    }
    return solve_densely(std::move(ritz));
  }

 private:
  // Whether the error of float32 products leaves no doubt about how many components reach a share.
  bool is_decided(const Vector& values, Index count) const {
    if (request_.count || precision_ != Precision::float32) return true;
    const double margin = std::sqrt(1.0 * count) * error_ / problem_.trace();
    return request_.count_among(values, problem_.trace(), margin) == count &&
           request_.count_among(values, problem_.trace(), -margin) == count;
  }

  Vector padded(const Vector& values) const {
    Vector all = Vector::Zero(width_);
    const Index rank = std::min(values.size(), problem_.greatest_rank());
    all.head(rank) = values.head(rank).cwiseMax(0);
    return all;
  }

  std::optional<Spectrum> solve_densely(Ritz ritz) {
    std::optional<SymmetricEigen> eigen(std::in_place, std::move(lower_), problem_.team.size());
    Vector values = padded(eigen->values());
    Index count = request_.count_among(values, problem_.trace());
    if (problem_.trace() > 0 && !is_decided(values, count)) return std::nullopt;

    Index trusted = 0;
    while (trusted < size_ && values[trusted] > 0 &&
           error_ <= request_.room(values[trusted], values[0])) {
      ++trusted;
    }
    // Beyond this, values are known to be 0. A wide matrix needs no vectors for them: any will do
    // that are orthogonal to the components before.
    const Index rank = problem_.trace() > 0 ? std::min(size_, problem_.greatest_rank()) : 0;
    const Index needed = std::min(count, transposed_ || rank == 0 ? rank : size_);
    const bool knows_rest = count >= rank || error_ <= kRestTolerance * values[count];
    if (trusted >= needed && (knows_rest || !request_.needs_whole_spectrum())) {
      const bool by_lanczos = ritz.ending == Ending::converged && ritz.good == count;
      Matrix vectors =
          by_lanczos ? std::move(ritz.pairs.vectors) : eigen->vectors(std::min(count, size_));
      eigen.reset();
      const double share = needed > 0 ? error_ / request_.room(values[needed - 1], values[0]) : 0;
      const Solver dense = transposed_ ? Solver::gram : Solver::covariance;
      vectors = columns_.complete(columns_.restore(std::move(vectors)), count);
      Spectrum found =
          spectrum(values, std::move(vectors), trusted, by_lanczos ? Solver::krylov : dense,
                   by_lanczos ? ritz.error_share : share);
      if (!knows_rest) found.rest.reset();
      return found;
    }
    if (precision_ == Precision::float32 && !cost::prefers_refinement(size_ - trusted, size_)) {
      return std::nullopt;
    }

    Pairs pairs{values.head(size_), eigen->vectors(size_)};
    eigen.reset();
    pairs.vectors = columns_.restore(std::move(pairs.vectors));
    refine(problem_, transposed_, pairs, trusted, error_);
    values = padded(pairs.values);
    count = request_.count_among(values, problem_.trace());
    const Index last = std::min(count, trusted) - 1;
    const double share = last >= 0 ? error_ / request_.room(values[last], values[0]) : 0;
    return spectrum(values, columns_.complete(std::move(pairs.vectors), count), trusted,
                    Solver::svd, share);
  }

  Spectrum spectrum(const Vector& values, Matrix vectors, Index trusted, Solver solver,
                    double error_share) const {
    const Index count = vectors.rows();
    if (transposed_) vectors = components_from_left(problem_, vectors, trusted);
    Spectrum found{{values.head(count), std::move(vectors)}, {}, solver, precision_, error_share};
    if (values.size() >= request_.limit) found.rest = values.segment(count, request_.limit - count);
    return found;
  }

  Problem& problem_;
  const Request& request_;
  bool transposed_;
  Precision precision_;
  double error_;
  Index width_;
  Matrix lower_;
  VaryingColumns columns_;
  Index size_;
};

}  // namespace

std::optional<Spectrum> solve_normal_equations(Problem& problem, bool transposed,
                                               Precision precision, Decomposition way) {
  std::optional<Scatter> scatter = form(problem, transposed, precision);
  if (!scatter) return std::nullopt;
  return NormalSolver(problem, transposed, precision, std::move(*scatter)).solve(way);
}

}  // namespace eigenpca
