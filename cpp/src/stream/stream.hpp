// The state of an Accumulator: the mean of the rows so far, and their scatter about it.
//
// Two groups pool as (Chan, Golub and LeVeque, 1983)
//   S = Sa + Sb + (wa wb / w) (mb - ma)(mb - ma)'.
// The last term is one more row. It is also what group b's rows add when they are centred on
// mb - sqrt(wa / w) (mb - ma) instead of mb, so a batch of m rows adds just m rows to the scatter.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stream/sum_of_squares.hpp"

namespace eigenpca {

// Far beyond any real count, and far enough from overflow for counts to be added and doubled.
constexpr Index kMostStreamRows = Index{1} << 60;

// All but the scatter.
struct StreamSummary {
  std::optional<Index> max_components;
  Index n_samples = 0;
  Index counted = 0;  // rows of positive weight
  double weight = 0;
  double epsilon = 0;  // of the coarsest type among the batches
  bool weighted = false;
  std::vector<std::string> feature_names;
  Shift mean;              // empty until the first row
  Vector epsilons;         // of the coarsest type that each column was stored in
  double weight_norm = 0;  // the square root of the sum of the weights' squares
  double weight_low = 0;   // what `weight` cannot hold of the sum

  Index cols() const { return mean.high.size(); }
  Accuracy accuracy() const;
};

// Each function that changes it either does so whole or throws before.
class Stream {
 public:
  void update(const Rows& rows, const std::vector<std::string>& feature_names, Team& team);
  void merge(const Stream& other, Team& team);

  // Moves the waiting rows into the sum, if the sum is the smaller of the two.
  void compact(Team& team);

  Index waiting_rows() const {
    return waiting.empty() ? 0 : static_cast<Index>(waiting.size()) / summary.cols();
  }

  StreamSummary summary;
  SumOfSquares sum;
  std::vector<double> waiting;  // row-major rows, centred as above, that are not yet in the sum

 private:
  bool add_scatter(const Rows& rows, StreamSummary& next, Team& team);
  void add_root(const Oriented& matrix, const StreamSummary& next, Team& team);
  void flush_if_full(const StreamSummary& next, Team& team);
  void flush(const StreamSummary& next, Team& team);
  void reserve_waiting(Index rows, Index cols);
  // Adds the rows' scatter in the cheapest precision that keeps the sum accurate, if any does.
  // `complete` may add to it first, and returns false if it cannot.
  bool try_scatter(const Rows& rows, bool center, const StreamSummary& next, Team& team,
                   const std::function<bool(Addend&, const Moments&)>& complete);

  // Failed attempts are not repeated until the rows have doubled.
  Index try_float_from_ = 0;
  Index try_normal_from_ = 0;
};

}  // namespace eigenpca
