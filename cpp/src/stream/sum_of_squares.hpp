// S = the sum of a a' over all the rows a that were added, to an accuracy that suits any later fit.
//
// Rows are seen once, so the form of S is decided before each addition. The fast form is S itself.
// Its rounding error E is tracked as a diagonal bound, -D <= E <= D, and the form is kept while
//   D' <= rtol S,
// which a Cholesky factorisation of rtol S - D' certifies. That makes every eigenvalue accurate
// relative to itself, and it stays true whatever rows are added later and however the columns are
// scaled. D' is D with its random part halved; docs/numerics.md says why. With a limit of K
// components, D <= rtol times the K-th eigenvalue, scaled and unscaled, will do instead; unscaled
// alone if the stream is sealed, which may then have rounded rows too. When none holds, S is held
// as triangles R whose R'R add up to it, and grows by QR.
#pragma once

#include <cstdint>
#include <optional>

#include "linalg/triangle_sum.hpp"
#include "passes/scatter.hpp"
#include "stream/rounded_rows.hpp"

namespace eigenpca {

// The diagonal D.
struct ErrorBound {
  Vector random;
  Vector systematic;

  // The random parts add up in squares if they are independent.
  void add(const ErrorBound& other, bool is_independent);

  Vector total() const { return random + systematic; }
  Vector with_random_halved() const { return random / 2 + systematic; }
};

// A scatter matrix to be added.
struct Addend {
  Matrix lower;
  ErrorBound error;
  bool is_independent = true;  // its error, of that of any sum so far
  RoundedRows rounded{};       // whose errors `error` leaves out

  // Nothing if the scatter overflowed, or its columns had to be brought into range.
  static std::optional<Addend> of(Scatter scatter);
  // Adds a a'. False if its squares leave float64's range.
  bool add_row(const Vector& row, Team& team);
};

struct Accuracy {
  double rtol = 0;
  std::optional<Index> max_components;
  bool is_sealed = false;  // the columns will not be scaled, nor the sum saved or merged
};

struct SumOfSquares {
  enum class Form : std::uint8_t { empty, normal, root };

  // In the empty or normal form. False, and no change, if the sum would not be accurate enough.
  bool try_add(Addend addend, const Accuracy& accuracy, Team& team);

  // A guess, from the rows so far, at whether the scatter of this many more may be in float32.
  // `share` is theirs of all the rows, with them.
  bool has_room_for_float32(Index rows, Index cols, double share, const Accuracy& accuracy,
                            Team& team) const;

  // In the normal form: a guess at whether the sum could take these too, with which its weight
  // grows by this factor.
  bool has_room_for(RoundedRows more, double growth, const Accuracy& accuracy) const;

  // Both end in the root form. If they throw, the sum is spoilt, so they are for a copy.
  void add_root(Eigen::MatrixXd rows, const Accuracy& accuracy, Team& team);
  void add_as_root(const SumOfSquares& other, const Accuracy& accuracy, Team& team);

  // Goes back from the root form to the fast one, if that is now accurate enough.
  void try_normal_form(const Accuracy& accuracy, Team& team);

  // Whether D' <= rtol S, though only the weaker bound may have been sought so far.
  bool holds_relatively(const Accuracy& accuracy, Team& team) const;

  // Rows F with F'F = S; none in the empty form.
  Matrix root(Team& team) const;

  Form form = Form::empty;
  Matrix lower;           // S's lower triangle, in the normal form
  TriangleSum triangles;  // in the root form
  ErrorBound error;
  bool is_relative = true;  // whether D' <= rtol S is certified, or the bound for K components
  Vector
      allowed;  // D', or else D, may grow to this before the next certificate is due; may be empty
  double refused_share = HUGE_VAL;  // of S's diagonal, for which a certificate was sought in vain
  RoundedRows rounded;              // whose errors `error` leaves out
  // If it is sealed: as they were last found, and the trace at that time.
  ValueFloors leading;
  double trace_of_leading = 0;

 private:
  // Whether a new scatter and its errors are within a certificate. If so, that is kept.
  bool try_diagonal_bound(const Matrix& scatter, const ErrorBound& sum, const Accuracy& accuracy,
                          Team& team);
  bool try_sealed_bound(const Matrix& scatter, const ErrorBound& sum, const RoundedRows& all,
                        const Accuracy& accuracy, Team& team);
  void take_root_form(Index size, const Accuracy& accuracy, Team& team);
  void require_finite() const;
};

}  // namespace eigenpca
