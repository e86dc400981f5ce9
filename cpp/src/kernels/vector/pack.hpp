// Converts, shifts, weights, scales and packs a block in one read, and tallies its columns.
#pragma once

#include "kernels/vector/simd.hpp"

namespace eigenpca::kernels {
namespace {

// Which axis of a block holds the features; none when the block is copied as it is.
enum class Features : std::uint8_t { none, cols, rows };

// What happens to the vector of columns that starts at `col`, in any row.
template <class T, Features features>
class Transform {
 public:
  EIGENPCA_INLINE Transform(const Pack<T>& job, Index col, Index count) : job_(job) {
    if constexpr (features == Features::cols) {
      high_ = S::load(job.high + col, count);
      low_ = S::load(job.low + col, count);
      multiplier_ = S::load(job.factor + col, count);
    } else if constexpr (features == Features::rows) {
      multiplier_ = job.weight != nullptr ? S::load(job.weight + col, count) : S::broadcast(1);
    }
  }

  EIGENPCA_INLINE Vector<T> operator()(Vector<T> x, Index row) const {
    if constexpr (features == Features::cols) {
      x = (x - high_) - low_;
      return x * (job_.weight != nullptr ? multiplier_ * job_.weight[row] : multiplier_);
    } else if constexpr (features == Features::rows) {
      return ((x - job_.high[row]) - job_.low[row]) * (multiplier_ * job_.factor[row]);
    } else {
      return x;
    }
  }

 private:
  using S = Simd<T>;
  const Pack<T>& job_;
  Vector<T> high_{}, low_{}, multiplier_{};
};

// The source's rows are contiguous. Eight are read abreast, to share each column's constants.
template <class T, class Source, Features features>
void pack_straight(const Pack<T> job) {
  constexpr Index abreast = 8;
  for (Index first = 0; first < job.rows; first += abreast) {
    const Index rows = smaller(abreast, job.rows - first);
    const Source* source = static_cast<const Source*>(job.source) + first * job.row_stride;
    const auto pack_vector = [&](Index col, Index count, T* out) __attribute__((always_inline)) {
      const Transform<T, features> transform(job, col, count);
      for (Index i = 0; i < rows; ++i) {
        const Vector<T> x = Simd<T>::load(source + i * job.row_stride + col, count);
        Simd<T>::store(out + i * job.out_stride, transform(x, first + i));
      }
    };
    Index col = 0;
    const Index down = first * job.out_stride;
    for (T* out = job.out.data + down; col + kWidth<T> <= job.cols; col += kWidth<T>) {
      EIGENPCA_UNROLL
      for (Index v = 0; v < kWidth<T>; v += kLanes<T>) pack_vector(col + v, kLanes<T>, out + v);
      out += job.out.panel_stride;
    }
    for (; col < job.cols; col += kLanes<T>) {
      pack_vector(col, job.cols - col, cell(job.out, 0, col) + down);
    }
  }
}

// The source's columns are contiguous: squares of vectors are transposed in registers. Its runs
// are too short for the hardware to prefetch, so each square asks for the one in the next columns.
template <class T, class Source, Features features>
void pack_turned(const Pack<T> job) {
  constexpr Index lanes = kLanes<T>;
  for (Index col = 0; col < job.cols; col += lanes) {
    const Index count = smaller(lanes, job.cols - col);
    const Index ahead = col + 2 * lanes <= job.cols ? lanes * job.col_stride : 0;
    const Transform<T, features> transform(job, col, count);
    const Source* source = static_cast<const Source*>(job.source) + col * job.col_stride;
    T* out = cell(job.out, 0, col);
    const auto pack_square = [&](Index row, Index rows, Index cols) __attribute__((always_inline)) {
      Vector<T> square[lanes];
      const Source* line = source + row;
      EIGENPCA_UNROLL
      for (Index j = 0; j < lanes; ++j) {
        square[j] = Simd<T>::load(line, rows);
        __builtin_prefetch(line + ahead, 0, 2);
        if (j + 1 < cols) line += job.col_stride;
      }
      transpose<T>(square);
      EIGENPCA_UNROLL
      for (Index i = 0; i < lanes; ++i) {
        if (i < rows)
          Simd<T>::store(out + (row + i) * job.out_stride, transform(square[i], row + i));
      }
    };
    Index row = 0;
    for (; count == lanes && row + lanes <= job.rows; row += lanes) pack_square(row, lanes, lanes);
    for (; row < job.rows; row += lanes) pack_square(row, job.rows - row, count);
  }
}

template <class T, class Source, Features features>
void pack_as(const Pack<T>& job) {
  job.col_stride == 1 ? pack_straight<T, Source, features>(job)
                      : pack_turned<T, Source, features>(job);
}

template <class T, class Source>
void pack_from(const Pack<T>& job) {
  if (job.high == nullptr) {
    pack_as<T, Source, Features::none>(job);
  } else if (job.features_are_cols) {
    pack_as<T, Source, Features::cols>(job);
  } else {
    pack_as<T, Source, Features::rows>(job);
  }
}

template <class T>
void pack(const Pack<T>& job) {
  job.source_is_float ? pack_from<T, float>(job) : pack_from<T, double>(job);
}

// Tallies `vectors` vectors of float64 columns at once, which hides the latency of the sums.
template <class T, int vectors, bool weighs_squares>
void tally_columns(const Tally<T>& job, Index col) {
  using S = Simd<double>;
  Vector<double> sums[vectors] = {}, squares[vectors] = {}, peaks[vectors] = {};
  const T* packed = cell(job.block, 0, col);
  for (Index row = 0; row < job.rows; ++row, packed += kWidth<T>) {
    const Vector<double> weight = S::broadcast(job.weight != nullptr ? job.weight[row] : 1);
    EIGENPCA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const Vector<double> a = S::load(packed + v * S::lanes);
      sums[v] = S::multiply_add(a, weight, sums[v]);
      squares[v] = S::multiply_add(weighs_squares ? a * weight : a, a, squares[v]);
      peaks[v] = S::larger_magnitude(peaks[v], a);
    }
  }
  EIGENPCA_UNROLL
  for (int v = 0; v < vectors; ++v) {
    const Index at = col + v * S::lanes;
    S::store(job.sums + at, sums[v], job.cols - at);
    S::store(job.squares + at, squares[v], job.cols - at);
    S::store(job.peaks + at, peaks[v], job.cols - at);
  }
}

template <class T, bool weighs_squares>
void tally_all(const Tally<T>& job) {
  for (Index col = 0; col < job.cols; col += kWidth<double>) {
    with_vectors_for<double>(job.cols - col, [&](auto vectors) {
      tally_columns<T, decltype(vectors)::value, weighs_squares>(job, col);
    });
  }
}

template <class T>
void tally(const Tally<T>& job) {
  job.weighs_squares ? tally_all<T, true>(job) : tally_all<T, false>(job);
}

}  // namespace
}  // namespace eigenpca::kernels
