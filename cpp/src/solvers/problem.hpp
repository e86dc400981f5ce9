// The matrix to decompose, whose centre and scale become known with the first pass over it.
#pragma once

#include "rows/moments.hpp"
#include "solvers/request.hpp"

namespace eigenpca {

// The frame in which solvers see the rows. Its longest column has a length near 1, so nothing
// over- or underflows; the centred, scaled and weighted rows are `unit` times what they see.
struct Standard {
  Frame frame;
  double unit = 1;
  Vector scale;    // the standard deviations that the user's columns are divided by, or ones
  Vector squares;  // the diagonal of A'A in the frame
};

Standard standardise(const Moments& moments, bool scale, double divisor);

class Problem {
 public:
  Problem(const Rows& rows, const Request& request, bool center, bool scale, double divisor,
          Team& team)
      : rows(rows),
        request(request),
        center(center),
        team(team),
        scale_(scale),
        divisor_(divisor) {}

  // Takes the moments that rode along with a scatter.
  void adopt(const Moments& moments);
  // Makes sure of moments that are exact to rounding, by a pass of their own.
  void measure();

  // After adopt or measure.
  const Standard& standard() const { return standard_; }
  double trace() const { return standard_.squares.sum(); }
  Oriented oriented(bool transposed) const { return {rows, standard_.frame, transposed}; }

  bool is_wide() const { return rows.cols() > rows.count(); }
  Index short_side() const { return std::min(rows.count(), rows.cols()); }
  // Centring takes one from the rank.
  Index greatest_rank() const { return std::min(rows.cols(), rows.counted() - (center ? 1 : 0)); }

  const Rows& rows;
  const Request request;
  const bool center;
  Team& team;

 private:
  bool scale_;
  double divisor_;
  bool measured_ = false;
  Standard standard_;
};

// Components from eigenvectors u of AA', as A'u made unit. That keeps the first `trusted`
// orthogonal; the others' values are too small for it, and they are orthogonalised in order.
Matrix components_from_left(const Problem& problem, const Matrix& left, Index trusted);

}  // namespace eigenpca
