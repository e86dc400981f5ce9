// S = the sum of a a' over all the rows a that were added, to an accuracy that suits any later fit.
//
// Rows are seen once, so the form of S is decided before each addition. The fast form is S itself.
// Its rounding error E is tracked as a diagonal bound, -D <= E <= D, and the form is kept while
//   D <= rtol S,
// which a Cholesky factorisation of rtol S - D certifies. That makes every eigenvalue accurate
// relative to itself, and it stays true whatever rows are added later and however the columns are
// scaled. With a limit of K components, D <= rtol times the K-th eigenvalue, scaled and unscaled,
// will do instead. When neither holds, S is held as a triangle R with R'R = S, and grows by QR.
#pragma once

#include <cstdint>
#include <optional>

#include "rows/scatter.hpp"

namespace eigenpca {

// The diagonal D.
struct ErrorBound {
  Vector random;  // adds up in squares
  Vector systematic;

  Vector total() const { return random + systematic; }
};

// A scatter matrix to be added.
struct Addend {
  Matrix lower;
  ErrorBound error;

  // Nothing if the scatter overflowed, or its columns had to be brought into range.
  static std::optional<Addend> of(Scatter scatter);
  // Adds a a'. False if its squares leave float64's range.
  bool add_row(const Vector& row);
};

struct Accuracy {
  double rtol = 0;
  std::optional<Index> max_components;
};

// Each function that changes it either does so whole or throws before.
struct SumOfSquares {
  enum class Form : std::uint8_t { empty, normal, root };

  // In the empty or normal form. False, and no change, if the sum would not be accurate enough.
  bool try_add(Addend addend, const Accuracy& accuracy, Team& team);

  // Adds the rows, which have errors of their own within `their_error`. Ends in root form.
  void add_root(Eigen::MatrixXd rows, const ErrorBound* their_error, Team& team);

  // Goes back from the root form to the fast one, if that is now accurate enough.
  void try_normal_form(const Accuracy& accuracy, Team& team);

  // Rows F with F'F = S; none in the empty form.
  Matrix root(Team& team) const;

  Form form = Form::empty;
  Matrix matrix;  // S's lower triangle, or R
  ErrorBound error;
  bool is_relative = true;  // whether D <= rtol S, or only the weaker bound for K components holds
  Vector allowed;           // D may grow to this before the next certificate is due; may be empty
};

}  // namespace eigenpca
