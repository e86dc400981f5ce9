// Eigenvectors of a tridiagonal T by twisted factorisation (Parlett and Dhillon, 1997). T - xI is
// factored from the top as L D L', and from the bottom as U E U'. Joined at row r, the two give the
// z with z_r = 1 and (T - xI) z = gamma_r e_r, where gamma_r = D_r + E_r - (T_rr - x). The least
// |gamma_r| gives the least residual. Nothing makes such vectors orthogonal but the gaps between
// their values, so the result is tested.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "linalg/tridiagonal.hpp"

namespace eigenpca {
namespace {

// Each factorisation waits on its divisions, so this many run side by side.
constexpr Index kAbreast = 8;
// Takes the place of a pivot of 0, and changes no other.
constexpr double kTinyPivot = 1e-100;
// A vector is cut off where it has decayed to this, before it reaches the slow subnormal numbers.
constexpr double kDecayed = 1e-40;
// In roundoffs of the largest value: the residual allowed, and how far a value may be corrected.
constexpr double kResidualRoundoffs = 32;
constexpr double kCorrectionRoundoffs = 1000;
// Each vector is made orthogonal to this many before it, whose values are the nearest.
constexpr Index kNeighbours = 4;
// Vectors of well-separated values are orthogonal to some thousand roundoffs.
constexpr double kLostOrthogonality = 1e-11;
// What a vector costs for each entry, in flops of the product kernel.
constexpr double kEntryCost = 600;

using Lanes = Eigen::Array<double, 1, kAbreast>;
using LaneTable = Eigen::Array<double, Eigen::Dynamic, kAbreast, Eigen::RowMajor>;

struct Twist {
  LaneTable lower, upper;  // the entries of L and U beside the diagonal
  Lanes gamma;
  std::array<Index, kAbreast> row{};

  explicit Twist(Index size) : lower(size, kAbreast), upper(size, kAbreast) {}

  void factor(const Tridiagonal& t, const Lanes& shifts) {
    Lanes taken = Lanes::Zero();  // from the diagonal, by the rows eliminated so far
    for (Index i = 0; i < t.size(); ++i) {
      lower.row(i) = t.beside[i] / ((t.diagonal[i] - shifts - taken) + kTinyPivot);
      taken = lower.row(i) * t.beside[i];
    }
    taken.setZero();
    gamma.setConstant(HUGE_VAL);
    for (Index i = t.size() - 1; i >= 0; --i) {
      Lanes joined = t.diagonal[i] - shifts - taken;
      if (i > 0) {
        upper.row(i - 1) = t.beside[i - 1] / (joined + kTinyPivot);
        taken = upper.row(i - 1) * t.beside[i - 1];
        joined -= lower.row(i - 1) * t.beside[i - 1];
      }
      for (Index lane = 0; lane < kAbreast; ++lane) {
        if (!(std::abs(joined[lane]) < std::abs(gamma[lane]))) continue;
        gamma[lane] = joined[lane];
        row[lane] = i;
      }
    }
  }

  // Returns z's squared length.
  double solve(Index lane, Eigen::Ref<Eigen::RowVectorXd> z) const {
    z.setZero()[row[lane]] = 1;
    for (Index i = row[lane] - 1; i >= 0; --i) {
      z[i] = -lower(i, lane) * z[i + 1];
      if (std::abs(z[i]) + std::abs(z[i + 1]) < kDecayed) break;
    }
    for (Index i = row[lane] + 1; i < z.size(); ++i) {
      z[i] = -upper(i - 1, lane) * z[i - 1];
      if (std::abs(z[i]) + std::abs(z[i - 1]) < kDecayed) break;
    }
    return z.squaredNorm();
  }
};

double residual_of(const Tridiagonal& t, double value, const Eigen::Ref<const Vector>& z,
                   Vector& residual) {
  const Index last = t.size() - 1;
  residual = (t.diagonal.array() - value) * z.array();
  residual.head(last) += t.beside.head(last).cwiseProduct(z.tail(last));
  residual.tail(last) += t.beside.head(last).cwiseProduct(z.head(last));
  return residual.norm();
}

void separate_from_neighbours(Matrix& vectors, Index i) {
  const auto& doubles = kernels::active<double>();
  const Index count = std::min(i, kNeighbours), size = vectors.cols();
  const double* const before = &vectors(i - count, 0);
  double* const z = &vectors(i, 0);
  Eigen::Matrix<double, kNeighbours, 1> overlaps = decltype(overlaps)::Zero();
  doubles.times_vector({before, count, size, size, z}, overlaps.data());
  if (overlaps.norm() <= kRoundoff<double> * kResidualRoundoffs) return;
  overlaps = -overlaps;
  doubles.transposed_times_vector({before, count, size, size, overlaps.data()}, z);
  // Its squared length has fallen by theirs.
  if (overlaps.squaredNorm() > kRoundoff<double>) vectors.row(i) *= 1 / vectors.row(i).norm();
}

// Whether Z Z' r = r for a random r, whose entries show each row's products with all the others.
bool are_orthonormal(const Matrix& vectors) {
  RandomStream random;
  const Vector r = random_matrix(vectors.rows(), 1, random);
  return ((vectors * (vectors.transpose() * r) - r).array().abs() <= kLostOrthogonality).all();
}

}  // namespace

std::optional<Matrix> twisted_vectors(const Tridiagonal& t, const Vector& values, Team& team) {
  const Index count = values.size();
  const double roundoff =
      kRoundoff<double> * std::max(std::abs(values[0]), std::abs(values[count - 1]));
  Matrix vectors = uninitialised(count, t.size());
  Vector corrected = values;
  const int workers = team.parts(kEntryCost * count * t.size());
  team.for_each(ceil_div(count, kAbreast), workers, [&](Index index, int) {
    const Span own = piece(index, kAbreast, count);
    Twist twist(t.size());
    Lanes shifts = Lanes::Constant(values[own.first]);
    // The first round only moves each value to its vector's Rayleigh quotient.
    for (const bool is_last : {false, true}) {
      shifts.head(own.count) = corrected.segment(own.first, own.count);
      twist.factor(t, shifts);
      for (Index lane = 0; lane < own.count; ++lane) {
        auto z = vectors.row(own.first + lane);
        const double squares = twist.solve(lane, z);
        corrected[own.first + lane] += twist.gamma[lane] / squares;
        if (is_last) z *= 1 / std::sqrt(squares);
      }
    }
  });
  if (!((corrected - values).array().abs() <= kCorrectionRoundoffs * roundoff).all())
    return std::nullopt;

  for (Index i = 1; i < count; ++i) separate_from_neighbours(vectors, i);
  std::atomic<bool> are_accurate = true;
  // The test of them all together is the first task.
  team.for_each(1 + ceil_div(count, kAbreast), workers, [&](Index task, int) {
    if (task == 0) {
      if (!are_orthonormal(vectors)) are_accurate = false;
      return;
    }
    const Span own = piece(task - 1, kAbreast, count);
    Vector residual;
    for (Index i = own.first; i < own.end(); ++i) {
      if (!(residual_of(t, corrected[i], vectors.row(i).transpose(), residual) <=
            kResidualRoundoffs * roundoff))
        are_accurate = false;
    }
  });
  if (!are_accurate) return std::nullopt;
  return vectors;
}

}  // namespace eigenpca
