#include "solvers/check.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <vector>

#include "base/text.hpp"
#include "linalg/lines.hpp"

namespace eigenpca {
namespace {

// Errors are counted in "allowances", multiples of what the contract allows. A probe shows one of e
// as e times a standard normal number. Doubt begins at a root mean square that an error of 10 stays
// under once in 2500 times: the first of these for two probes, and the second for four.
constexpr double kDoubt = 0.2;
constexpr double kDoubtOfFour = 1.15;
// Below the second, it begins at this many times the error that the solver admits to.
constexpr double kDoubtOverAdmitted = 2.5;
// A probe also shows a pair's coupling to the others that it holds, so many pairs can look doubtful
// together. Past this many they are probed again by themselves, and doubt begins at this share of
// what it did. All such rounds add a seventh to the chance above, which allows for that.
constexpr std::size_t kMostDoubted = 24;
constexpr double kDoubtAgain = 0.6;
// Doubted pairs are measured this many at a time, which bounds the memory that it takes.
constexpr Index kMeasuredAtOnce = 192;
// The components that stay in the cache while each probe meets them.
constexpr Index kAbreast = 4;
// What one of their cells costs a probe, in flops of the product kernel.
constexpr double kCellCost = 8;

using Indices = std::vector<Index>;

Matrix rows_at(const Matrix& matrix, const Indices& rows) {
  return matrix(rows, Eigen::seqN(0, matrix.cols()));
}

// X V', and C V, for a few rows X or C. Each component is read once.
Matrix onto_components(const Matrix& few, const Matrix& components, Team& team) {
  Matrix products = Matrix::Zero(few.rows(), components.rows());
  const Index cols = components.cols();
  const int parts = team.parts(kCellCost * few.rows() * components.size());
  team.for_each(parts, parts, [&](Index part, int) {
    const Span own = stretch(part, parts, components.rows(), kAbreast);
    for (Index index = 0; index < ceil_div(own.count, kAbreast); ++index) {
      const auto [first, count] = piece(index, kAbreast, own);
      for (Index p = 0; p < few.rows(); ++p) {
        kernels::active<double>().times_vector(
            {&components(first, 0), count, cols, cols, &few(p, 0)}, &products(p, first));
      }
    }
  });
  return products;
}

Matrix from_components(const Matrix& few, const Matrix& components, Team& team) {
  Matrix sums = Matrix::Zero(few.rows(), components.cols());
  const int parts = team.parts(kCellCost * few.rows() * components.size());
  team.for_each(parts, parts, [&](Index part, int) {
    const Span cols = stretch(part, parts, components.cols(), kernels::kPanelMultiple);
    for (Index index = 0; cols.count > 0 && index < ceil_div(components.rows(), kAbreast);
         ++index) {
      const auto [first, count] = piece(index, kAbreast, components.rows());
      for (Index p = 0; p < few.rows(); ++p) {
        kernels::active<double>().transposed_times_vector(
            {&components(first, cols.first), count, cols.count, components.cols(), &few(p, first)},
            &sums(p, cols.first));
      }
    }
  });
  return sums;
}

Indices all_indices(Index count) {
  Indices all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// Those of these columns whose root mean square is past `doubt` times what is allowed, or is NaN.
Indices doubted(const Matrix& deviations, const Vector& allowed, Indices among, double doubt) {
  const auto is_clear = [&](Index i) {
    return deviations.col(i).norm() / std::sqrt(1.0 * deviations.rows()) <= doubt * allowed[i];
  };
  among.erase(std::remove_if(among.begin(), among.end(), is_clear), among.end());
  return among;
}

Indices group_of(const Indices& all, Index group) {
  const Span own = piece(group, kMeasuredAtOnce, static_cast<Index>(all.size()));
  return {all.begin() + own.first, all.begin() + own.end()};
}

Index groups_in(const Indices& all) {
  return ceil_div(static_cast<Index>(all.size()), kMeasuredAtOnce);
}

std::string breach_of(Index pair, const char* what, double allowances) {
  return "component " + std::to_string(pair + 1) + " " + what + " by " + shown(allowances, 2) +
         " times what is allowed";
}

// Each value may be off by twice rtol, and the trace by as much.
std::string check_values(const Pairs& pairs, const Contract& contract, const Evidence& evidence) {
  const Vector& values = pairs.values;
  if (!values.allFinite()) return "a value is not finite";
  if (!std::is_sorted(values.begin(), values.end(), std::greater<>()))
    return "the values do not fall";
  const double slack = 4 * contract.rtol * evidence.trace + evidence.trace_slack * values[0];
  const double excess = values.sum() - evidence.trace;
  if (excess > slack) return "the values add up to more than the trace";
  return evidence.is_complete && excess < -slack ? "the values add up to less than the trace" : "";
}

// Entry i of G V V' - G, for random G, shows the length of row i of V V' - I.
std::string check_orthonormality(const Matrix& components, const Matrix& deviations, double rtol,
                                 Team& team) {
  const Index count = components.rows();
  const Indices all =
      doubted(deviations, Vector::Constant(count, rtol), all_indices(count), kDoubt);
  for (Index group = 0; group < groups_in(all); ++group) {
    const Indices own = group_of(all, group);
    Matrix products = Matrix::Zero(count, static_cast<Index>(own.size()));
    add_dots(lines_of<double>(components), Plain<double>::of(rows_at(components, own)), products,
             team);
    for (Index c = 0; c < products.cols(); ++c) {
      products(own[c], c) -= 1;
      const double worst = products.col(c).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
      if (!(worst <= rtol)) return breach_of(own[c], "is off orthonormal", worst / rtol);
    }
  }
  return "";
}

// The contract's clauses for these pairs, from A'A v itself.
Verdict measure(const Pairs& pairs, const Indices& all, const Contract& contract,
                const Vector& residuals_allowed, const Evidence& evidence) {
  Verdict verdict;
  const double largest = pairs.values[0];
  for (Index group = 0; group < groups_in(all); ++group) {
    const Indices own = group_of(all, group);
    const Matrix images = evidence.settle(rows_at(pairs.vectors, own));
    for (Index r = 0; r < images.rows(); ++r) {
      const Index i = own[r];
      const auto v = pairs.vectors.row(i);
      const double value = pairs.values[i];
      const double residual = (images.row(r) - value * v).norm() / residuals_allowed[i];
      if (!(residual <= 1)) return {breach_of(i, "is off in its residual", residual)};
      verdict.worst_error = std::max(verdict.worst_error, residual);
      if (!evidence.is_from_rows) continue;
      const double length = std::sqrt(std::max(images.row(r).dot(v), 0.0));
      const double error =
          std::abs(length - std::sqrt(value)) / contract.allowance(value, largest) +
          (evidence.is_unsure(i) ? kUnmeasuredIfUnsure : 0);
      if (!(error <= 1)) return {breach_of(i, "is off in its singular value", error)};
      verdict.worst_error = std::max(verdict.worst_error, error);
    }
  }
  return verdict;
}

// For a probe r and y = A'A r,   v_i'y - s_i^2 v_i'r = r'(A'A v_i - s_i^2 v_i):   pair i's residual
// along r. A random r = z shows its length. That alone would let a small s_i be off by s1 / s_i
// allowances, so each probe also holds the components themselves, magnified as they shrink:
//   r = z + sum_j c_j v_j,    c_j = g_j s1 rtol / (2 allowance_j),    g random.
// An error of e allowances in s_i then adds g_i e s1 allowance_i, as a residual of e allowances
// would.
// Returns that for each probe and pair. Only the pairs that are `among` these go into the probes.
Matrix probed_residuals(const Pairs& pairs, const Indices& among, const Vector& residuals_allowed,
                        double rtol, const Evidence& evidence, RandomStream& random, Team& team) {
  const Matrix& components = pairs.vectors;
  Matrix c = Matrix::Zero(evidence.probes, components.rows());
  for (const Index j : among) {
    const double gain = pairs.values[0] * rtol / (2 * residuals_allowed[j]);
    for (double& entry : c.col(j)) entry = gain * random.standard_uniform();
  }
  Matrix r = random_matrix(evidence.probes, components.cols(), random);
  const Matrix along = onto_components(r, components, team) + c;  // v_i'r, once r is complete
  r += from_components(c, components, team);
  return onto_components(evidence.screen(r), components, team) - along * pairs.values.asDiagonal();
}

}  // namespace

Verdict check(const Pairs& pairs, const Contract& contract, const Evidence& evidence, Team& team) {
  if (std::string breach = check_values(pairs, contract, evidence); !breach.empty())
    return {breach};
  const Matrix& components = pairs.vectors;
  const Index count = components.rows();
  const double largest = std::max(pairs.values[0], 0.0);
  if (largest == 0 && evidence.trace > 0) return {"the values are all 0, but the trace is not"};

  RandomStream random = evidence.random;
  random.stir(largest);
  const Matrix g = random_matrix(kProbes, count, random);
  const Matrix off_identity =
      onto_components(from_components(g, components, team), components, team) - g;
  if (std::string breach = check_orthonormality(components, off_identity, contract.rtol, team);
      !breach.empty() || largest == 0) {
    return {breach};
  }

  const Vector residuals_allowed = pairs.values.unaryExpr([&](double value) {
    return contract.residual_allowance(evidence.is_from_rows ? value : largest, largest);
  });
  const bool has_four = evidence.probes == kCoarseProbes;
  double doubt = std::clamp(kDoubtOverAdmitted * evidence.admitted_error, kDoubt,
                            has_four ? kDoubtOfFour : kDoubt);
  Indices suspects = all_indices(count);
  suspects.erase(std::remove_if(suspects.begin(), suspects.end(),
                                [&](Index i) { return evidence.is_unsure(i); }),
                 suspects.end());
  for (bool is_worth_probing = true; is_worth_probing; doubt *= kDoubtAgain) {
    const Matrix residuals =
        probed_residuals(pairs, suspects, residuals_allowed, contract.rtol, evidence, random, team);
    const std::size_t before = suspects.size();
    suspects = doubted(residuals, residuals_allowed, std::move(suspects), doubt);
    is_worth_probing = has_four && suspects.size() > kMostDoubted && 2 * suspects.size() < before;
  }
  Indices measured;
  std::set_union(suspects.begin(), suspects.end(), evidence.unsure.begin(), evidence.unsure.end(),
                 std::back_inserter(measured));
  return measure(pairs, measured, contract, residuals_allowed, evidence);
}

}  // namespace eigenpca
