#include "rows/reader.hpp"

#include <cstdint>
#include <cstdlib>
#include <tuple>

namespace eigenpca {
namespace {

constexpr Index kTile = kernels::kPanelMultiple;

// Whether cells are whole, aligned and next to each other along one axis.
bool is_plain(const DenseView& view) {
  const Index size = size_of(view.type);
  return !view.byte_swapped && reinterpret_cast<std::uintptr_t>(view.data) % size == 0 &&
         view.row_stride % size == 0 && view.col_stride % size == 0 &&
         (view.row_stride == size || view.col_stride == size);
}

// A float kernel would round doubles before the shift, so they take the way that shifts first.
template <class T>
bool shifts_in_kernel(Type type) {
  return std::is_same_v<T, float> ? is_exact_in_float(type) : is_exact_in_double(type);
}

kernels::Lookahead locate_in(const DenseView& view, Span rows, Span cols) {
  const Index size = size_of(view.type);
  if (rows.count <= 0 || cols.count <= 0) return {};
  const char* const first = address(view, rows.first, cols.first);
  if (view.col_stride != size) {
    if (view.row_stride != size) return {};
    return {first, rows.count * size, view.col_stride, cols.count};
  }
  if (view.row_stride == cols.count * size) return {first, rows.count * view.row_stride, 0, 1};
  return {first, cols.count * size, view.row_stride, rows.count};
}

bool operator==(Span a, Span b) { return a.first == b.first && a.count == b.count; }

}  // namespace

template <class T>
Reader<T>::Reader(const Oriented& matrix, Index rows, Index cols)
    : matrix_(matrix),
      packed_(std::min(rows, matrix.length()), std::min(cols, matrix.width())),
      weighted_(matrix.rows.is_weighted()) {
  const DenseView* dense = matrix.rows.input().dense();
  const Type type = matrix.rows.type();
  direct_ = dense != nullptr && (type == Type::float32 || type == Type::float64) &&
            shifts_in_kernel<T>(type) && is_plain(*dense);
  if (!direct_) tile_.resize(kTile * kTile);
}

template <class T>
kernels::Panels<T> Reader<T>::read(Span rows, Span cols) {
  const Span samples = matrix_.transposed ? cols : rows;
  const Span features = matrix_.transposed ? rows : cols;
  if (!(features == features_)) prepare_features(features);
  if (!(samples == samples_)) prepare_samples(samples);
  if (!direct_) {
    read_converted(samples, features);
    return packed_.at();
  }
  const DenseView& view = *matrix_.rows.input().dense();
  const Index size = size_of(view.type);
  kernels::Pack<T> job = job_for(samples, features);
  job.source = address(view, samples.first, features.first);
  job.source_is_float = view.type == Type::float32;
  job.row_stride = view.row_stride / size;
  job.col_stride = view.col_stride / size;
  if (matrix_.transposed) std::swap(job.row_stride, job.col_stride);
  kernels::active<T>().pack(job);
  return packed_.at();
}

template <class T>
kernels::Lookahead Reader<T>::locate(Span rows, Span cols) const {
  const DenseView* dense = matrix_.rows.input().dense();
  if (dense == nullptr) return {};
  return matrix_.transposed ? locate_in(*dense, cols, rows) : locate_in(*dense, rows, cols);
}

template <class T>
void Reader<T>::prepare_features(Span features) {
  features_ = features;
  const auto own = [&](const Vector& all) { return all.segment(features.first, features.count); };
  const Frame& frame = matrix_.frame;
  for (Constants* constants : {&high_, &low_, &factor_}) resized(*constants, features.count);
  if (shifts_in_kernel<T>(matrix_.rows.type())) {
    const Shift& shift = frame.shift;
    high_ = own(shift.high).template cast<T>();
    low_ = ((own(shift.high) - high_.template cast<double>()) + own(shift.middle) + own(shift.low))
               .template cast<T>();
  } else {
    high_ = low_ = Constants::Zero(features.count);
  }
  factor_ = own(frame.factor).template cast<T>();
  if (matrix_.extra_factors != nullptr && !matrix_.transposed) {
    factor_.array() *= own(*matrix_.extra_factors).template cast<T>().array();
  }
}

template <class T>
void Reader<T>::prepare_samples(Span samples) {
  samples_ = samples;
  if (weighted_) {
    resized(root_weights_, samples.count);
    matrix_.rows.root_weights(samples, root_weights_.data());
    resized(weight_, samples.count) = root_weights_.cast<T>();
  }
  if (matrix_.extra_factors != nullptr && matrix_.transposed) {
    if (!weighted_) resized(weight_, samples.count).setOnes();
    const auto extra = matrix_.extra_factors->segment(samples.first, samples.count);
    weight_.array() *= extra.template cast<T>().array();
  }
}

// All but the source, for a part of the current block that starts at a whole tile.
template <class T>
kernels::Pack<T> Reader<T>::job_for(Span samples, Span features) const {
  const Index sample = samples.first - samples_.first;
  const Index feature = features.first - features_.first;
  kernels::Pack<T> job{};
  job.features_are_cols = !matrix_.transposed;
  job.rows = matrix_.transposed ? features.count : samples.count;
  job.cols = matrix_.transposed ? samples.count : features.count;
  job.out = matrix_.transposed ? packed_.at(feature, sample) : packed_.at(sample, feature);
  job.high = high_.data() + feature;
  job.low = low_.data() + feature;
  job.factor = factor_.data() + feature;
  job.weight = weight_.size() > 0 ? weight_.data() + sample : nullptr;
  return job;
}

template <class T>
void Reader<T>::read_converted(Span samples, Span features) {
  const DenseView* dense = matrix_.rows.input().dense();
  const Type type = matrix_.rows.type();
  const bool as_float = dense != nullptr && is_exact_in_float(type);
  // Tiles keep the source's order, so that each line of a tile is one run of memory.
  const bool by_sample =
      dense == nullptr ||
      (features.count >= 8 && std::abs(dense->col_stride) <= std::abs(dense->row_stride));
  for (Index s = 0; s < samples.count; s += kTile) {
    for (Index f = 0; f < features.count; f += kTile) {
      const Span tile_samples{samples.first + s, std::min(kTile, samples.count - s)};
      const Span tile_features{features.first + f, std::min(kTile, features.count - f)};
      if (as_float) {
        stage(tile_samples, tile_features, by_sample, reinterpret_cast<float*>(tile_.data()));
      } else {
        stage(tile_samples, tile_features, by_sample, tile_.data());
      }
      if (!shifts_in_kernel<T>(type)) {
        shift_exactly(tile_samples, tile_features, by_sample, tile_.data());
      }
      kernels::Pack<T> job = job_for(tile_samples, tile_features);
      job.source = tile_.data();
      job.source_is_float = as_float;
      job.row_stride = by_sample != matrix_.transposed ? kTile : 1;
      job.col_stride = by_sample != matrix_.transposed ? 1 : kTile;
      kernels::active<T>().pack(job);
    }
  }
}

template <class T>
template <class Staged>
void Reader<T>::stage(Span samples, Span features, bool by_sample, Staged* tile) const {
  const Input& input = matrix_.rows.input();
  for (Index i = 0; i < (by_sample ? samples.count : features.count); ++i) {
    Staged* line = tile + i * kTile;
    if (!by_sample) {
      read_line(down_column(*input.dense(), samples.first, features.first + i), samples.count,
                line);
    } else if constexpr (std::is_same_v<Staged, float>) {
      read_line(along_row(*input.dense(), samples.first + i, features.first), features.count, line);
    } else {
      read_row(input, samples.first + i, features, line);
    }
  }
}

// tile = ((tile - high) + (the remainders that staging dropped - middle)) - low
template <class T>
void Reader<T>::shift_exactly(Span samples, Span features, bool by_sample, double* tile) const {
  const Input& input = matrix_.rows.input();
  const bool has_remainders = !is_exact_in_double(input.type());
  Eigen::Array<double, Eigen::Dynamic, 1, 0, kTile> remainders;
  remainders.setZero(by_sample ? features.count : samples.count);
  const Shift& shift = matrix_.frame.shift;
  const auto high = shift.high.segment(features.first, features.count).array();
  const auto middle = shift.middle.segment(features.first, features.count).array();
  const auto low = shift.low.segment(features.first, features.count).array();
  for (Index i = 0; i < (by_sample ? samples.count : features.count); ++i) {
    Eigen::Map<Eigen::ArrayXd> line(tile + i * kTile, remainders.size());
    if (by_sample) {
      if (has_remainders) {
        read_row(input, samples.first + i, features, remainders.data(), Part::remainder);
      }
      line = ((line - high) + (remainders - middle)) - low;
    } else {
      if (has_remainders) {
        read_line(down_column(*input.dense(), samples.first, features.first + i), samples.count,
                  remainders.data(), Part::remainder);
      }
      line = ((line - high[i]) + (remainders - middle[i])) - low[i];
    }
  }
}

template class Reader<float>;
template class Reader<double>;

bool ByteReader::can_read(const Rows& rows) {
  const DenseView* dense = rows.input().dense();
  return kernels::active_set().bytes.product != nullptr && dense != nullptr && is_plain(*dense) &&
         (dense->type == Type::uint8 || dense->type == Type::int8) && !rows.is_weighted();
}

ByteReader::ByteReader(const Oriented& matrix, Index rows, Index cols)
    : view_(*matrix.rows.input().dense()),
      packed_(ceil_div(std::min(rows, matrix.length()), 4), cols),
      sums_(Vector::Zero(matrix.width())) {}

kernels::Panels<kernels::Quad> ByteReader::read(Span rows, Span cols) {
  kernels::active_set().bytes.pack(
      {address(view_, rows.first, cols.first), view_.type == Type::int8, rows.count, cols.count,
       view_.row_stride, view_.col_stride, packed_.at(), sums_.data() + cols.first});
  return packed_.at();
}

kernels::Lookahead ByteReader::locate(Span rows, Span cols) const {
  return locate_in(view_, rows, cols);
}

}  // namespace eigenpca
