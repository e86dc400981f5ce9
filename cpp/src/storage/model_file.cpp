// A model in the container; docs/model-file.md has the layout.
#include <algorithm>
#include <array>
#include <limits>

#include "model/state.hpp"
#include "storage/container.hpp"
#include "storage/files.hpp"

namespace eigenpca {
namespace {

constexpr double kHuge = std::numeric_limits<double>::max();
constexpr std::int64_t kMany = std::numeric_limits<std::int64_t>::max();

constexpr std::int64_t kCentred = 1;
constexpr std::int64_t kWhitened = 2;
constexpr std::int64_t kKnowsDiscarded = 4;

// The order is part of the format.
using Words = std::array<const char*, 3>;
constexpr Words kPrecisions{"integer", "float32", "float64"};
constexpr Words kKernelSets{"portable", "avx2", "avx512"};

std::int64_t index_in(const Words& words, const std::string& word) {
  return std::find(words.begin(), words.end(), word) - words.begin();
}

void encode_report(Encoder& out, const Report& report) {
  out.whole(static_cast<std::int64_t>(report.solver));
  out.whole(index_in(kPrecisions, report.precision));
  out.whole(index_in(kKernelSets, report.kernels));
  out.whole(report.passes);
  out.real(report.error_estimate);
}

Report decode_report(Decoder& in) {
  return {static_cast<Solver>(in.whole(1, static_cast<std::int64_t>(Solver::svd), "the solver")),
          kPrecisions.at(in.whole(0, 2, "the precision")),
          kKernelSets.at(in.whole(0, 2, "the kernel set")), in.whole(0, kMany, "the passes"),
          in.real(0, kHuge, "the error estimate")};
}

}  // namespace

std::string Model::to_bytes() const {
  const ModelState& model = *state_;
  const Origin& origin = model.origin;
  Encoder out(Kind::model);
  out.whole(model.count());
  out.whole(model.cols());
  out.whole(origin.n_samples.value_or(0));
  out.whole((origin.center ? kCentred : 0) | (origin.whiten ? kWhitened : 0) |
            (model.discarded ? kKnowsDiscarded : 0));
  out.real(origin.total_weight.value_or(0));
  out.real(origin.ddof);
  out.real(origin.epsilon);
  out.real(model.total_variance);
  for (const double sum : model.discarded.value_or(std::array<double, 3>{})) out.real(sum);
  encode_report(out, model.report);
  out.reals(model.mean);
  out.reals(model.scale);
  out.reals(model.feature_variance);
  out.reals(model.variance);
  for (const bool null : model.null) out.whole(null ? 1 : 0);
  out.reals(model.components.data(), model.components.size());
  out.names(origin.feature_names);
  return std::move(out).finish();
}

Model Model::from_bytes(std::string_view bytes) {
  Decoder in(bytes, Kind::model);
  ModelData data;
  Origin& origin = data.origin;
  const Index count = in.whole(1, kMany, "the number of components");
  const Index cols = in.whole(count, kMany, "the number of features");
  const Index n_samples = in.whole(0, kMany, "the number of samples");
  const std::int64_t flags = in.whole(0, kCentred | kWhitened | kKnowsDiscarded, "a flag");
  const double total_weight = in.real(0, kHuge, "the total weight");
  if (n_samples > 0) {
    origin.n_samples = n_samples;
    origin.total_weight = total_weight;
  }
  origin.center = (flags & kCentred) != 0;
  origin.whiten = (flags & kWhitened) != 0;
  origin.ddof = in.real(0, kHuge, "ddof");
  if (origin.divisor() <= 0) Decoder::refuse("ddof is out of range");
  origin.epsilon = in.real(0, 1, "epsilon");
  data.total_variance = in.real(0, kHuge, "the total variance");
  const Vector discarded = in.reals(3, 0, kHuge, "a discarded share");
  if ((flags & kKnowsDiscarded) != 0) data.discarded = {discarded[0], discarded[1], discarded[2]};
  data.report = decode_report(in);
  data.mean = in.reals(cols, -kHuge, kHuge, "a mean");
  data.scale = in.reals(cols, 1 / kHuge, kHuge, "a scale");
  data.feature_variance = in.reals(cols, 0, kHuge, "a feature's variance");
  data.variance = in.reals(count, 0, data.total_variance, "a component's variance");
  for (Index i = 0; i < count; ++i) data.null.push_back(in.whole(0, 1, "a null flag") == 1);
  data.components = in.reals(count, cols, -2, 2, "a component");
  origin.feature_names = in.names(cols);
  in.finish();
  return Model(std::make_shared<const ModelState>(std::move(data)));
}

void Model::save(const std::filesystem::path& path) const { replace_file(path, to_bytes()); }

Model load(const std::filesystem::path& path) { return decode_file(path, Model::from_bytes); }

}  // namespace eigenpca
