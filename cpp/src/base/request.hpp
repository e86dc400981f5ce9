// How many components are asked for, and how accurately.
#pragma once

#include <optional>

#include "base/contract.hpp"
#include "base/tuning.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca {

struct Request {
  Index limit = 0;             // the most components that there are: min(n, d)
  std::optional<Index> count;  // else the fewest that retain `share` of the trace
  double share = 1;
  double epsilon = 0;  // of the input's type
  Contract contract;

  // How many of these falling values to keep; 0 if they are too few to tell. `margin` is added to
  // the share.
  Index count_among(const Eigen::VectorXd& values, double trace, double margin = 0) const;

  // Whether those are the fewest that retain the share, if their sum is off by up to `margin` of
  // the trace.
  bool is_decided(const Eigen::VectorXd& values, double trace, Index found, double margin) const {
    return count || trace == 0 ||
           (count_among(values, trace, margin) == found &&
            count_among(values, trace, -margin) == found);
  }

  // Whether the tolerance is wide enough for float32 products.
  bool allows_float32() const { return contract.rtol > 64 * kRoundoff<float>; }
  bool needs_whole_spectrum() const { return limit <= tuning.whole_spectrum_size; }
};

// Throws std::invalid_argument for a bad selection. `whose` completes "... <limit> that <whose>".
Request request_for(const Selection& selection, Index limit, const char* whose, double epsilon);

// The same for rows of this shape, where n counts the rows of positive weight.
Request request_for_rows(const Selection& selection, Index n, Index d, double epsilon);

}  // namespace eigenpca
