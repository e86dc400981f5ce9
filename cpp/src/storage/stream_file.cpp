#include "storage/stream_file.hpp"

#include <algorithm>
#include <limits>

#include "storage/container.hpp"

namespace eigenpca {
namespace {

using Form = SumOfSquares::Form;

constexpr std::int64_t kWeighted = 1;
constexpr std::int64_t kRelative = 2;
constexpr std::int64_t kLeavesOut = 4;
constexpr std::int64_t kHoldsRows = 8;

// Version 1 holds one triangle, and no count of its additions; each took at least this many rows.
constexpr Index kVersion1RowsPerAddition = 1024;

// Row by row: the lower triangle of S, or the upper one of R.
Span stored_part(Form form, Index row, Index size) {
  return form == Form::normal ? Span{0, row + 1} : Span{row, size - row};
}

void encode_triangle(Encoder& out, Form form, const Matrix& matrix) {
  for (Index i = 0; i < matrix.rows(); ++i) {
    const Span part = stored_part(form, i, matrix.rows());
    out.reals(&matrix(i, part.first), part.count);
  }
}

Matrix decode_triangle(Decoder& in, Form form, Index cols) {
  in.expect(cols, (cols + 1) / 2);
  Matrix matrix = Matrix::Zero(cols, cols);
  for (Index i = 0; i < cols; ++i) {
    const Span part = stored_part(form, i, cols);
    matrix.row(i).segment(part.first, part.count) =
        in.reals(1, part.count, -kHuge, kHuge, "the scatter");
  }
  return matrix;
}

void decode_triangles(Decoder& in, const StreamSummary& summary, TriangleSum& triangles) {
  const bool is_version_1 = in.version() == 1;
  for (Index left = is_version_1 ? 1 : in.whole(1, 64, "the number of triangles"); left > 0;
       --left) {
    const Index additions = is_version_1 ? 1 + summary.counted / kVersion1RowsPerAddition
                                         : in.whole(1, kMostStreamRows / 64, "a triangle's count");
    triangles.add({decode_triangle(in, Form::root, summary.cols()), additions}, 1);
  }
}

void decode_sum(Decoder& in, const StreamSummary& summary, SumOfSquares& sum) {
  const Index cols = summary.cols();
  sum.error.random = in.reals(cols, 0, kHuge, "an error bound");
  sum.error.systematic = in.reals(cols, 0, kHuge, "an error bound");
  if (sum.form == Form::root) {
    decode_triangles(in, summary, sum.triangles);
    return;
  }
  sum.lower = decode_triangle(in, Form::normal, cols);
  // A scatter's entries are within the geometric means of its diagonal.
  const Eigen::ArrayXd norms = sum.lower.diagonal().cwiseSqrt();
  for (Index i = 0; i < cols; ++i) {
    const auto row = sum.lower.row(i).head(i + 1).transpose().array();
    if (!(row.abs() <= 2 * norms[i] * norms.head(i + 1)).all()) {
      Decoder::refuse("the scatter is out of range");
    }
  }
}

template <class T>
void encode_array(Encoder& out, const std::vector<T>& array) {
  out.text({reinterpret_cast<const char*>(array.data()), array.size() * sizeof(T)});
}

template <class T>
std::vector<T> decode_array(Decoder& in, Index count) {
  const std::string_view bytes = in.bytes();
  if (count < 0 || bytes.size() != count * sizeof(T))
    Decoder::refuse("the sizes of its held rows disagree");
  std::vector<T> array(count);
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(array.data()));
  return array;
}

void encode_held(Encoder& out, const HeldRows& held) {
  out.whole(held.n_rows());
  out.whole(static_cast<std::int64_t>(held.type));
  out.whole(held.is_weighted ? 1 : 0);
  out.whole(held.is_sparse ? 1 : 0);
  out.reals(held.weights.data(), held.n_rows());
  if (held.is_sparse) {
    encode_array(out, held.starts);
    encode_array(out, held.columns);
  }
  encode_array(out, held.values);
}

// They are checked as a batch is.
void decode_held(Decoder& in, Index cols, HeldRows& held) {
  HeldRows stored;
  const Index count = in.whole(1, kMostStreamRows, "the number of held rows");
  stored.type = static_cast<Type>(in.whole(0, static_cast<std::int64_t>(Type::bfloat16), "a type"));
  stored.is_weighted = in.whole(0, 1, "a flag") == 1;
  stored.is_sparse = in.whole(0, 1, "a flag") == 1;
  const Vector weights = in.reals(count, 0, kHuge, "a weight");
  stored.weights.assign(weights.begin(), weights.end());
  if (stored.is_sparse) {
    stored.starts = decode_array<std::int32_t>(in, count + 1);
    stored.columns = decode_array<std::int32_t>(in, stored.starts.back());
  } else {
    in.expect(count, cols / Index{sizeof(double)});
  }
  stored.values = decode_array<char>(
      in, (stored.is_sparse ? stored.starts.back() : count * cols) * size_of(stored.type));
  Team alone(1);
  const Input input = stored.input(cols);
  const Rows rows(input, stored.row_weights(), alone);
  if (cols == 0 || !held.can_take(rows)) Decoder::refuse("a held row is out of range");
  held.append(rows);
}

}  // namespace

std::string encode_stream(const Stream& stream) {
  const StreamSummary& summary = stream.summary;
  const SumOfSquares& sum = stream.sum;
  Encoder out(Kind::stream);
  out.whole(summary.cols());
  out.whole(summary.max_components.value_or(0));
  out.whole(summary.n_samples);
  out.whole(summary.counted);
  out.whole((summary.weighted ? kWeighted : 0) | (sum.is_relative ? kRelative : 0) |
            (summary.left_out.empty() ? 0 : kLeavesOut) |
            (stream.held.n_rows() > 0 ? kHoldsRows : 0));
  out.whole(static_cast<std::int64_t>(sum.form));
  out.whole(stream.waiting_rows());
  out.real(summary.weight);
  out.real(summary.epsilon);
  for (const Vector* part : {&summary.mean.high, &summary.mean.middle, &summary.mean.low})
    out.reals(*part);
  if (sum.form != Form::empty) {
    out.reals(sum.error.random);
    out.reals(sum.error.systematic);
  }
  if (sum.form == Form::normal) encode_triangle(out, sum.form, sum.lower);
  if (sum.form == Form::root) out.whole(static_cast<std::int64_t>(sum.triangles.terms().size()));
  for (const TriangleSum::Term& term : sum.triangles.terms()) {
    out.whole(term.additions);
    encode_triangle(out, sum.form, term.triangle);
  }
  out.reals(stream.waiting.data(), static_cast<Index>(stream.waiting.size()));
  out.real(summary.weight_low);
  out.real(summary.weight_norm);
  out.reals(summary.epsilons);
  if (!summary.left_out.empty()) out.indices(summary.left_out);
  if (stream.held.n_rows() > 0) encode_held(out, stream.held);
  out.names(summary.feature_names);
  return std::move(out).finish();
}

Stream decode_stream(std::string_view bytes) {
  Decoder in(bytes, Kind::stream);
  Stream stream;
  StreamSummary& summary = stream.summary;
  const Index cols = in.whole(0, kMostStreamRows, "the number of features");
  const Index max_components = in.whole(0, std::numeric_limits<Index>::max(), "max_components");
  if (max_components > 0) summary.max_components = max_components;
  summary.n_samples = in.whole(0, cols > 0 ? kMostStreamRows : 0, "the number of samples");
  summary.counted = in.whole(0, summary.n_samples, "the number of weighted samples");
  const bool has_rows = summary.counted > 0;
  const std::int64_t flags =
      in.flags(kWeighted | kRelative | (in.version() > 1 ? kLeavesOut | kHoldsRows : 0));
  summary.weighted = (flags & kWeighted) != 0;
  stream.sum.is_relative = (flags & kRelative) != 0;
  stream.sum.form = static_cast<Form>(in.whole(0, has_rows ? 2 : 0, "the form"));
  if (!stream.sum.is_relative && stream.sum.form == Form::empty)
    Decoder::refuse("a flag is out of range");
  const Index waiting = in.whole(0, has_rows ? kMostStreamRows : 0, "the number of waiting rows");
  summary.weight = in.real(has_rows ? std::numeric_limits<double>::denorm_min() : 0,
                           has_rows ? kHuge : 0, "the total weight");
  summary.epsilon = in.real(0, 1, "epsilon");
  for (Vector* part : {&summary.mean.high, &summary.mean.middle, &summary.mean.low}) {
    *part = in.reals(cols, -kHuge, kHuge, "a mean");
  }
  if (stream.sum.form != Form::empty) decode_sum(in, summary, stream.sum);
  const Matrix rows = in.reals(waiting, cols, -kHuge, kHuge, "a waiting row");
  stream.waiting.assign(rows.data(), rows.data() + rows.size());
  if (in.version() == 1) {
    // The weights are taken to have been equal.
    summary.weight_norm = has_rows ? summary.weight / std::sqrt(1.0 * summary.counted) : 0;
    summary.epsilons = Vector::Constant(cols, summary.epsilon);
  } else {
    const double spacing = 2 * kRoundoff<double> * summary.weight;
    summary.weight_low = in.real(-spacing, spacing, "the total weight");
    summary.weight_norm = in.real(0, summary.weight, "the norm of the weights");
    summary.epsilons = in.reals(cols, 0, 1, "epsilon");
  }
  if ((flags & kLeavesOut) != 0) {
    summary.left_out = in.indices(cols, "a column that is left out");
    if (summary.n_samples == 0 || (flags & kHoldsRows) != 0)
      Decoder::refuse("a flag is out of range");
  }
  if ((flags & kHoldsRows) != 0) decode_held(in, cols, stream.held);
  summary.feature_names = in.names(cols);
  in.finish();
  return stream;
}

}  // namespace eigenpca
