#include "input/reader.hpp"

namespace eigenpca {
namespace {

constexpr Index kTile = kernels::kPanelMultiple;

// A square of a window's cells, read as lines: its rows, or its columns.
struct Tile {
  const Input& cells;
  Span rows, cols;
  bool by_row;

  Index lines() const { return by_row ? rows.count : cols.count; }
  Index line_length() const { return by_row ? cols.count : rows.count; }

  // As read_line.
  template <class Out>
  bool read(Index line, Out* out, Part part = Part::nearest) const {
    if (const DenseView* view = cells.dense()) {
      return read_line(by_row ? along_row(*view, rows.first + line, cols.first)
                              : down_column(*view, rows.first, cols.first + line),
                       line_length(), out, part);
    }
    if constexpr (std::is_same_v<Out, double>) read_row(cells, rows.first + line, cols, out, part);
    return false;
  }
};

// lines = ((lines - high) + (the remainders that rounding to double dropped - middle)) - low
void shift_exactly(const Tile& tile, const Shift& shift, Span features, bool has_remainders,
                   double* lines) {
  Eigen::Array<double, Eigen::Dynamic, 1, 0, kTile> remainders;
  remainders.setZero(tile.line_length());
  const auto high = shift.high.segment(features.first, features.count).array();
  const auto middle = shift.middle.segment(features.first, features.count).array();
  const auto low = shift.low.segment(features.first, features.count).array();
  for (Index i = 0; i < tile.lines(); ++i) {
    Eigen::Map<Eigen::ArrayXd> line(lines + i * kTile, remainders.size());
    if (has_remainders) tile.read(i, remainders.data(), Part::remainder);
    if (tile.by_row) {
      line = ((line - high) + (remainders - middle)) - low;
    } else {
      line = ((line - high[i]) + (remainders - middle[i])) - low[i];
    }
  }
}

}  // namespace

template <class T>
Reader<T>::Reader(const Oriented& matrix, Index rows, Index cols)
    : matrix_(matrix),
      most_rows_(std::min(rows, matrix.length())),
      most_cols_(std::min(cols, matrix.width())),
      weighted_(matrix.rows.is_weighted() && !matrix.omits_weights) {}

template <class T>
kernels::Panels<T> Reader<T>::read(Span rows, Span cols) {
  if (packed_.rows() == 0) packed_ = Packed<T>(most_rows_, most_cols_);
  read_block(rows, cols);
  return packed_.at();
}

template <class T>
StridedMap<T> Reader<T>::read_plain(Span rows, Span cols) {
  if (plain_.rows() == 0) plain_ = Plain<T>(most_rows_, most_cols_);
  read_block(rows, cols);
  return plain_.corner(rows.count, cols.count);
}

template <class T>
std::optional<kernels::Panels<T>> Reader<T>::read_whole(Span rows, Span cols) {
  if (packed_.rows() == 0) packed_ = Packed<T>(most_rows_, most_cols_);
  expects_whole_ = true;
  return read_block(rows, cols) ? std::optional(packed_.at()) : std::nullopt;
}

template <class T>
void Reader<T>::set_gain(double gain) {
  gain_ = gain;
  features_ = {0, 0};
}

// A float kernel would round doubles before the shift, so they take the way that shifts first.
template <class T>
bool Reader<T>::shifts_in_kernel() const {
  const Type type = matrix_.rows.type();
  return expects_whole_ ||
         (std::is_same_v<T, float> ? is_exact_in_float(type) : is_exact_in_double(type));
}

// False if whole numbers were expected, and others found.
template <class T>
bool Reader<T>::read_block(Span rows, Span cols) {
  const Span samples = matrix_.transposed ? cols : rows;
  const Span features = matrix_.transposed ? rows : cols;
  if (!(features == features_)) prepare_features(features);
  if (!(samples == samples_)) prepare_samples(samples);
  const Window window = matrix_.rows.source().window(samples, features);
  const DenseView* view = window.cells.dense();
  const Type type = matrix_.rows.type();
  if (view == nullptr || (type != Type::float32 && type != Type::float64) || !shifts_in_kernel() ||
      expects_whole_ || !is_plain(*view)) {
    return read_converted(window);
  }
  const Index size = size_of(type);
  kernels::Pack<T> job = job_for(samples, features);
  job.source = address(*view, 0, window.local(features).first);
  job.source_is_float = type == Type::float32;
  job.row_stride = view->row_stride / size;
  job.col_stride = view->col_stride / size;
  if (matrix_.transposed) std::swap(job.row_stride, job.col_stride);
  kernels::active<T>().pack(job);
  return true;
}

template <class T>
void Reader<T>::prepare_features(Span features) {
  features_ = features;
  const auto own = [&](const Vector& all) { return all.segment(features.first, features.count); };
  const Centring& centring = matrix_.centring;
  for (Constants* constants : {&high_, &low_, &factor_}) resized(*constants, features.count);
  if (shifts_in_kernel()) {
    const Shift& shift = centring.shift;
    high_ = own(shift.high).template cast<T>();
    low_ = ((own(shift.high) - high_.template cast<double>()) + own(shift.middle) + own(shift.low))
               .template cast<T>();
  } else {
    high_ = low_ = Constants::Zero(features.count);
  }
  if (matrix_.extra_factors != nullptr && !matrix_.transposed) {
    factor_ =
        (gain_ * own(centring.factor).cwiseProduct(own(*matrix_.extra_factors))).template cast<T>();
  } else {
    factor_ = (gain_ * own(centring.factor)).template cast<T>();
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
  const auto [row, col] =
      matrix_.transposed ? std::pair(feature, sample) : std::pair(sample, feature);
  const Index width = kernels::panel_width<T>();
  const bool is_packed = packed_.rows() > 0;
  job.out = is_packed ? packed_.at(row, col) : kernels::Panels<T>{plain_.row(row) + col, width};
  job.out_stride = is_packed ? width : plain_.stride();
  job.high = high_.data() + feature;
  job.low = low_.data() + feature;
  job.factor = factor_.data() + feature;
  job.weight = weight_.size() > 0 ? weight_.data() + sample : nullptr;
  return job;
}

template <class T>
bool Reader<T>::read_converted(const Window& window) {
  const bool is_dense = window.cells.dense() != nullptr;
  const Type type = matrix_.rows.type();
  const bool as_float =
      is_dense && (is_exact_in_float(type) || (expects_whole_ && std::is_same_v<T, float>));
  // Tiles keep the source's order, so that each line of a tile is one run of memory.
  const bool by_sample =
      !is_dense || ((features_.count >= 8 || expects_whole_) && !matrix_.rows.by_column());
  scratch_.resize(kTile * kTile);
  for (Index s = 0; s < samples_.count; s += kTile) {
    for (Index f = 0; f < features_.count; f += kTile) {
      const Span samples{samples_.first + s, std::min(kTile, samples_.count - s)};
      const Span features{features_.first + f, std::min(kTile, features_.count - f)};
      const Tile tile{window.cells, {s, samples.count}, window.local(features), by_sample};
      bool are_whole = true;
      for (Index i = 0; i < tile.lines(); ++i) {
        are_whole &= as_float ? tile.read(i, reinterpret_cast<float*>(scratch_.data()) + i * kTile)
                              : tile.read(i, scratch_.data() + i * kTile);
      }
      if (expects_whole_ && !are_whole) return false;
      if (!shifts_in_kernel()) {
        const bool has_remainders = !is_exact_in_double(type) && !are_whole;
        shift_exactly(tile, matrix_.centring.shift, features, has_remainders, scratch_.data());
      }
      kernels::Pack<T> job = job_for(samples, features);
      job.source = scratch_.data();
      job.source_is_float = as_float;
      job.row_stride = by_sample != matrix_.transposed ? kTile : 1;
      job.col_stride = by_sample != matrix_.transposed ? 1 : kTile;
      kernels::active<T>().pack(job);
    }
  }
  return true;
}

template class Reader<float>;
template class Reader<double>;

}  // namespace eigenpca
