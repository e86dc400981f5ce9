// Block Lanczos with full reorthogonalisation and thick restarts (Wu and Simon, 2000), for the
// largest eigenpairs of a symmetric positive semi-definite S that is known only by its products.
//
// With Q the basis (m x size), T = Q S Q' (m x m) and W what is left of the last block's product
// (b x size), it maintains  Q S = T Q + [0; W].  So an eigenpair (t, y) of T gives the pair (t, y
// Q) of S, whose residual is the last b entries of y times W.
//
// T is block tridiagonal in exact arithmetic. What turns up elsewhere in it is the rounding error
// of the products, which is thus measured on the input at no cost.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "solvers/cost_model.hpp"

namespace eigenpca {

struct Operator {
  cost::Multiplier cost;
  std::function<Matrix(const Matrix&)> times;  // Q -> Q S
  double error = 0;                            // how far S is from the true matrix
  double cell_error = 0;  // from rounding S's cells: this times sqrt(largest value) more
};

struct Goal {
  // How many of these Ritz values are wanted; 0 if they are too few to tell.
  std::function<Index(const Vector& values)> count;
  // The residual and error together that a pair may have.
  std::function<double(double value, double largest)> room;
  Index expected_count = 1;
  double wanted_sum = 0;  // of the values, if that decides the count
  // The run gives up once finishing would cost more than this.
  double budget = std::numeric_limits<double>::infinity();
  // Vectors to stay orthogonal to. `room` then allows for the products' errors itself.
  const Matrix* locked = nullptr;
};

Goal goal_for(const Request& request, double trace, double budget);

enum class Ending : std::uint8_t { converged, too_slow, too_inexact };

struct Ritz {
  Ending ending = Ending::too_slow;
  Pairs pairs;
  double error_share = 0;
  Index good = 0;  // how many leading pairs had converged when it gave up
};

Ritz lanczos(const Operator& matrix, const Goal& goal, Team& team);

}  // namespace eigenpca
