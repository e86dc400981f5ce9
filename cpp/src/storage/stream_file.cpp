#include "storage/stream_file.hpp"

#include <limits>

#include "storage/container.hpp"

namespace eigenpca {
namespace {

using Form = SumOfSquares::Form;

constexpr double kHuge = std::numeric_limits<double>::max();

constexpr std::int64_t kWeighted = 1;
constexpr std::int64_t kRelative = 2;

// The part of row i that is stored: S's lower triangle, or R's upper one.
Span stored_part(Form form, Index row, Index size) {
  return form == Form::normal ? Span{0, row + 1} : Span{row, size - row};
}

void decode_sum(Decoder& in, Index cols, SumOfSquares& sum) {
  in.expect(cols, (cols + 1) / 2);
  sum.error.random = in.reals(cols, 0, kHuge, "an error bound");
  sum.error.systematic = in.reals(cols, 0, kHuge, "an error bound");
  sum.matrix = Matrix::Zero(cols, cols);
  for (Index i = 0; i < cols; ++i) {
    const Span part = stored_part(sum.form, i, cols);
    sum.matrix.row(i).segment(part.first, part.count) =
        in.reals(1, part.count, -kHuge, kHuge, "the scatter");
  }
  if (sum.form == Form::root) return;
  // A scatter's entries are within the geometric means of its diagonal.
  const Eigen::ArrayXd norms = sum.matrix.diagonal().cwiseSqrt();
  for (Index i = 0; i < cols; ++i) {
    const auto row = sum.matrix.row(i).head(i + 1).transpose().array();
    if (!(row.abs() <= 2 * norms[i] * norms.head(i + 1)).all()) {
      Decoder::refuse("the scatter is out of range");
    }
  }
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
  out.whole((summary.weighted ? kWeighted : 0) | (sum.is_relative ? kRelative : 0));
  out.whole(static_cast<std::int64_t>(sum.form));
  out.whole(stream.waiting_rows());
  out.real(summary.weight);
  out.real(summary.epsilon);
  for (const Vector* part : {&summary.mean.high, &summary.mean.middle, &summary.mean.low})
    out.reals(*part);
  if (sum.form != Form::empty) {
    out.reals(sum.error.random);
    out.reals(sum.error.systematic);
    for (Index i = 0; i < summary.cols(); ++i) {
      const Span part = stored_part(sum.form, i, summary.cols());
      out.reals(&sum.matrix(i, part.first), part.count);
    }
  }
  out.reals(stream.waiting.data(), static_cast<Index>(stream.waiting.size()));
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
  const std::int64_t flags = in.whole(0, kWeighted | kRelative, "a flag");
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
  if (stream.sum.form != Form::empty) decode_sum(in, cols, stream.sum);
  const Matrix rows = in.reals(waiting, cols, -kHuge, kHuge, "a waiting row");
  stream.waiting.assign(rows.data(), rows.data() + rows.size());
  summary.feature_names = in.names(cols);
  in.finish();
  return stream;
}

}  // namespace eigenpca
