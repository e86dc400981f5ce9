// Reads blocks of M into packed panels or plain rows, whatever the input. Contiguous
// floats go straight to the kernel; all else, sparse rows included, is converted tile by tile.
#pragma once

#include <algorithm>
#include <optional>

#include "input/centring.hpp"
#include "linalg/lines.hpp"
#include "linalg/packed.hpp"

namespace eigenpca {

// One for each thread.
template <class T>
class Reader {
 public:
  // For blocks of at most this size.
  Reader(const Oriented& matrix, Index rows, Index cols);

  // Each is valid until the next read. A reader keeps to one of the three.
  kernels::Panels<T> read(Span rows, Span cols);
  StridedMap<T> read_plain(Span rows, Span cols);
  // Nothing unless the cells are whole numbers that T holds exactly. The shift must be whole too.
  std::optional<kernels::Panels<T>> read_whole(Span rows, Span cols);

  // Multiplies the blocks that are read from now on by this too.
  void set_gain(double gain);

  // The root weights of the last block's samples, or null if there are none.
  const double* root_weights() const { return weighted_ ? root_weights_.data() : nullptr; }

 private:
  using Constants = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  void prepare_features(Span features);
  void prepare_samples(Span samples);
  kernels::Pack<T> job_for(Span samples, Span features) const;
  bool read_converted(const Window& window);
  bool read_block(Span rows, Span cols);
  bool shifts_in_kernel() const;

  Oriented matrix_;
  Index most_rows_, most_cols_;
  Packed<T> packed_;  // whichever of these is in use is made by the first read
  Plain<T> plain_;
  double gain_ = 1;
  bool weighted_;
  bool expects_whole_ = false;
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

}  // namespace eigenpca
