// What a fit is given and asked for. Nothing in it changes, or depends on a pass over the rows.
//
// In this folder, A is the n x d matrix of the rows once they are centred, scaled and weighted. M
// is A or A', whichever a route works on; M'M is "the normal matrix": the covariance matrix A'A but
// for a factor, or the Gram matrix AA'. "Values" are its eigenvalues, the squares of A's singular
// values, from the largest down. A "pair" is a value with its vector, and it is "trusted" if its
// estimated error keeps the contract (base/contract.hpp). A set of vectors is held one vector a
// row.
#pragma once

#include "base/request.hpp"
#include "input/chunked.hpp"
#include "solvers/scaled_matrix.hpp"

namespace eigenpca {

struct Job {
  const Rows& rows;
  const Standardisation standardisation;
  const Request request;

  bool is_wide() const { return rows.cols() > rows.n_rows(); }
  Index short_side() const { return std::min(rows.n_rows(), rows.cols()); }
  // Whether M'M can be formed by one pass. Chunks give only that of the side that they are cut
  // along.
  bool can_form(bool transposed) const {
    return rows.chunked() == nullptr || rows.chunked()->has_rows_of(transposed);
  }
  // What a pass costs beyond that of rows in memory, in flops of the product kernel.
  double price_of_pass() const { return rows.chunked() != nullptr ? rows.chunked()->price() : 0; }
  // For messages.
  std::string description() const {
    return "finding " + (request.count ? std::to_string(*request.count) : "the") +
           " components of " + std::to_string(rows.n_rows()) + " x " + std::to_string(rows.cols()) +
           " data";
  }
  // Centring takes one from the rank.
  Index greatest_rank() const {
    return std::min(rows.cols(), rows.counted() - (standardisation.center ? 1 : 0));
  }
};

}  // namespace eigenpca
