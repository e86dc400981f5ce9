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

#include "stream/held_rows.hpp"
#include "stream/sum_of_squares.hpp"

namespace eigenpca {

// Far beyond any real count, and far enough from overflow for counts to be added and doubled.
constexpr Index kMostStreamRows = Index{1} << 60;

// All but the scatter. Its counts and its mean leave out the rows that are held.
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
  std::vector<Index>
      left_out{};  // the columns that are NaN in all the rows, and are added as zeros
  bool is_sealed = false;

  Index cols() const { return mean.high.size(); }
  Accuracy accuracy() const;
};

// Each function that changes it either does so whole or throws before.
class Stream {
 public:
  void update(const Rows& rows, const std::vector<std::string>& feature_names, Team& team);
  void merge(const Stream& other, Team& team);

  // Moves the held and the waiting rows into the sum, if the sum is the smaller.
  void compact(Team& team);
  // Adds the held rows as any others are.
  void release_held(Team& team);
  // A copy to which they have been added.
  Stream released(Team& team) const;

  Index n_samples() const { return summary.n_samples + held.n_rows(); }

  Index waiting_rows() const {
    return waiting.empty() ? 0 : static_cast<Index>(waiting.size()) / summary.cols();
  }

  StreamSummary summary;
  SumOfSquares sum;
  std::vector<double> waiting;  // row-major rows, centred as above, that are not yet in the sum
  HeldRows held;

 private:
  bool try_hold(const Rows& rows, const std::vector<std::string>& feature_names, Team& team);
  void add(const Rows& rows, const std::vector<std::string>& feature_names, Team& team);
  void add_held(const HeldRows& rows, Team& team);
  void merge_added(const Stream& other, Team& team);
  bool add_rounded(const Rows& rows, StreamSummary& next, Team& team);
  bool add_scatter(const Rows& rows, StreamSummary& next, Team& team);
  void add_root(const Oriented& matrix, const StreamSummary& next, Team& team);
  void flush_if_full(const StreamSummary& next, Team& team);
  void flush(const StreamSummary& next, Team& team);
  void reserve_waiting(Index rows, Index cols);
  // Adds the rows' scatter in the cheapest precision that keeps the sum accurate, if any does.
  // `complete` may add to it first, and returns false if it cannot.
  bool try_scatter(const Rows& rows, bool center, const StreamSummary& next, Team& team,
                   const std::function<bool(Addend&, const Moments&)>& complete);

  struct Attempts {
    bool took_float = false;  // the last time that it was considered
    // Those that failed are not repeated until the rows have doubled.
    Index rounding_from = 0;
    Index float_from = 0;
    Index normal_from = 0;
  };
  Attempts attempts_;
};

}  // namespace eigenpca
