// The covariance and Gram solvers: the eigenpairs of M'M, with M = A or M = A'.
#include <algorithm>
#include <vector>

#include "linalg/packed.hpp"
#include "solvers/solvers.hpp"

namespace eigenpca {
namespace {

// Sets aside the columns of M that are 0, such as constant features: each is an exact eigenvector.
class VaryingColumns {
 public:
  // Shrinks the matrix to the others, of which at least one stays.
  explicit VaryingColumns(Matrix& lower) : width_(lower.rows()) {
    if ((lower.diagonal().array() > 0).all()) return;
    for (Index j = 0; j < width_; ++j) (lower(j, j) > 0 ? varying_ : constant_).push_back(j);
    if (varying_.empty()) {
      varying_.push_back(0);
      constant_.erase(constant_.begin());
    }
    const auto size = static_cast<Index>(varying_.size());
    Matrix smaller = zeros(size, size);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) smaller(i, j) = lower(varying_[i], varying_[j]);
    }
    lower = std::move(smaller);
  }

  // The vectors at full width.
  Matrix restore(Matrix vectors) const {
    if (varying_.empty()) return vectors;
    Matrix full = zeros(vectors.rows(), width_);
    for (Index i = 0; i < vectors.rows(); ++i) full.row(i)(varying_) = vectors.row(i);
    return full;
  }

  // The first `count` of the restored vectors followed by those set aside.
  Matrix complete(Matrix vectors, Index count) const {
    const Index given = vectors.rows();
    vectors.conservativeResize(count, Eigen::NoChange);
    for (Index i = given; i < count; ++i) vectors.row(i).setUnit(constant_[i - given]);
    return vectors;
  }

 private:
  Index width_;
  std::vector<Index> varying_;  // empty if all are
  std::vector<Index> constant_;
};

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

double longest_row(const Matrix& lower) {
  Vector squares = lower.diagonal().cwiseAbs2();
  for (Index i = 1; i < lower.rows(); ++i) {
    squares[i] += lower.row(i).head(i).squaredNorm();
    squares.head(i) += lower.row(i).head(i).cwiseAbs2();
  }
  return std::sqrt(squares.maxCoeff());
}

// A float32 copy is taken of F S F, with random factors F. Its rounding is then a random matrix,
// whose norm is within a roundoff of S's longest row. `lower` is put back afterwards.
template <class T>
Ritz lanczos_on(Matrix& lower, double error, const Problem& problem, double budget) {
  constexpr bool in_float = std::is_same_v<T, float>;
  Vector undo = Vector::Ones(lower.rows());
  if constexpr (in_float) {
    const Vector factors = random_factors(lower.rows(), 1);
    scale_symmetric(lower, factors);
    undo = factors.cwiseInverse();
  }
  const Packed<T> packed = pack_symmetric<T>(lower, problem.team);
  if constexpr (in_float) scale_symmetric(lower, undo);
  const auto times = [&](const Matrix& block) {
    Matrix result = Matrix::Zero(block.rows(), block.cols());
    const auto left = Packed<T>::of(block * undo.asDiagonal());
    run(product(left.at(), packed.at(), block.cols(), result), problem.team);
    result *= undo.asDiagonal();
    return result;
  };
  const Goal goal = goal_for(problem.request, problem.trace(), budget);
  const Precision precision = in_float ? Precision::float32 : Precision::float64;
  return lanczos({cost::on_matrix(lower.rows(), precision, goal.expected_count), times, error},
                 goal, problem.team);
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
      bool in_float = cost::matrix_precision(size_, request_) == Precision::float32;
      if (in_float) {
        const double rounding = kRoundoff<float> * longest_row(lower_);
        in_float = cost::leaves_room_for_float(problem_, error_, rounding);
        if (in_float) ritz = lanczos_on<float>(lower_, error_ + rounding, problem_, patience);
      }
      if (!in_float || ritz.ending == Ending::too_inexact) {
        ritz = lanczos_on<double>(lower_, error_, problem_, patience);
      }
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
