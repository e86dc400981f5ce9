// What a route gives back: a spectrum, or the reason why it has none.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "linalg/decompositions.hpp"
#include "solvers/scaled_matrix.hpp"

namespace eigenpca {

struct Spectrum {
  Pairs pairs;                             // k values, and k x d components
  std::shared_ptr<const Scaling> scaling;  // of the matrix whose values they are
  std::optional<Vector> discarded;         // the values not kept, where they are known
  double error_estimate = 0;               // the worst pair's error over what the contract allows
  // In rising order, the pairs that the estimate leaves out, and the check must measure.
  std::vector<Index> unsure{};
};

struct Failure {
  enum class Reason : std::uint8_t {
    too_slow,      // Lanczos would cost more than the route after it
    too_inexact,   // rounding hides the smaller values that are wanted
    undecided,     // rounding leaves open how many components retain the variance asked for
    overflow,      // the products left their type's range
    too_large,     // it does not fit in memory
    too_costly,    // a solver was named for the long side of a large matrix
    cut_across,    // the chunks do not hold whole rows of M
    failed_check,  // it gave a spectrum, and the check refused that
  };

  Reason reason;
  Index n_trusted = 0;  // how many leading pairs kept the contract, where that is known
  Index n_pairs = 0;    // how many M'M has
  double bytes = 0;     // needed, if too large
  std::string detail{};
  bool is_of_matrix = false;  // the formed matrix is to blame, and not Lanczos's copy of it
};

using Outcome = std::variant<Spectrum, Failure>;

}  // namespace eigenpca
