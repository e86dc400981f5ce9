// Reads blocks of M into packed panels: the one way by which dense passes see any input. Contiguous
// floats go straight to the kernel; all else, sparse rows included, is converted tile by tile.
#pragma once

#include <algorithm>

#include "input/centring.hpp"
#include "linalg/packed.hpp"

namespace eigenpca {

// One for each thread.
template <class T>
class Reader {
 public:
  // For blocks of at most this size.
  Reader(const Oriented& matrix, Index rows, Index cols);

  // Valid until the next read.
  kernels::Panels<T> read(Span rows, Span cols);

  // The root weights of the last block's samples, or null if there are none.
  const double* root_weights() const { return weighted_ ? root_weights_.data() : nullptr; }

  // Where a block lies in memory, to be prefetched while the one before it is multiplied.
  kernels::Lookahead locate(Span rows, Span cols) const;

 private:
  using Constants = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  void prepare_features(Span features);
  void prepare_samples(Span samples);
  kernels::Pack<T> job_for(Span samples, Span features) const;
  void read_converted(const Window& window);

  Oriented matrix_;
  Packed<T> packed_;
  bool weighted_;
  Span features_{0, 0};  // which the constants below belong to
  Span samples_{0, 0};
  Constants high_, low_, factor_, weight_;
  Vector root_weights_;
  Vector scratch_;  // one converted tile
};

// The rows of a packed block that stays in the second-level cache, to be used more than once.
template <class T>
Index cached_rows(Index width, Index least) {
  constexpr Index bytes = Index{400} * 1024;
  return std::clamp<Index>(bytes / (width * static_cast<Index>(sizeof(T))) / 16 * 16, least, 256);
}

// Bytes as the integer kernels take them, with each column's sum. For M = A, unweighted.
class ByteReader {
 public:
  static bool can_read(const Rows& rows);

  ByteReader(const Oriented& matrix, Index rows, Index cols);
  kernels::Panels<kernels::Quad> read(Span rows, Span cols);
  kernels::Lookahead locate(Span rows, Span cols) const { return source_.locate(rows, cols); }
  const Vector& sums() const { return sums_; }

 private:
  const Source& source_;
  Packed<kernels::Quad> packed_;
  Vector sums_;
};

}  // namespace eigenpca
