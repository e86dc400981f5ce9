// A model in the container; docs/model-file.md has the layout.
#include <algorithm>
#include <array>
#include <limits>

#include "model/state.hpp"
#include "storage/container.hpp"
#include "storage/files.hpp"

namespace eigenpca {
namespace {

constexpr std::int64_t kMany = std::numeric_limits<std::int64_t>::max();

constexpr std::int64_t kCentred = 1;
constexpr std::int64_t kWhitened = 2;
constexpr std::int64_t kKnowsDiscarded = 4;
constexpr std::int64_t kWeighsFeatures = 8;

// In the order of the Solver enumeration; and for format version 1, in the order of its codes.
constexpr std::array<const char*, 5> kSolvers{"auto", "covariance", "gram", "krylov", "svd"};
constexpr std::array<const char*, 3> kVersion1Precisions{"integer", "float32", "float64"};
constexpr std::array<const char*, 3> kVersion1Kernels{"portable", "avx2", "avx512"};

const char* name_of(Solver solver) { return kSolvers.at(static_cast<std::size_t>(solver)); }

Solver decode_solver(Decoder& in) {
  const auto place = std::find(kSolvers.begin() + 1, kSolvers.end(), in.text()) - kSolvers.begin();
  if (place == static_cast<Index>(kSolvers.size())) Decoder::refuse("the solver is unknown");
  return static_cast<Solver>(place);
}

void encode_texts(Encoder& out, const Report& report) {
  out.text(name_of(report.solver));
  out.text(report.precision);
  out.text(report.kernels);
  for (const Attempt& attempt : report.attempts) {
    out.text(name_of(attempt.solver));
    for (const std::string* text : {&attempt.precision, &attempt.method, &attempt.outcome})
      out.text(*text);
  }
}

void decode_texts(Decoder& in, Index attempts, Report& report) {
  report.solver = decode_solver(in);
  report.precision = in.text();
  report.kernels = in.text();
  for (Index i = 0; i < attempts; ++i) {
    report.attempts.push_back({decode_solver(in), in.text(), in.text(), in.text()});
  }
}

// Version 1 has the report as codes, and not the weights' squares. Weights that add up to less than
// two rows are shares, and are taken to have been equal.
void decode_version_1(Decoder& in, ModelData& data) {
  data.report.solver =
      static_cast<Solver>(in.whole(1, static_cast<std::int64_t>(Solver::svd), "the solver"));
  data.report.precision = kVersion1Precisions.at(in.whole(0, 2, "the precision"));
  data.report.kernels = kVersion1Kernels.at(in.whole(0, 2, "the kernel set"));
  Origin& origin = data.origin;
  if (!origin.total_weight) return;
  origin.effective_rows =
      *origin.total_weight < 2 ? static_cast<double>(*origin.n_samples) : *origin.total_weight;
}

}  // namespace

std::string Model::to_bytes() const {
  const ModelState& model = *state_;
  const Origin& origin = model.origin;
  Encoder out(Kind::model);
  out.whole(model.n_components());
  out.whole(model.cols());
  out.whole(origin.n_samples.value_or(0));
  out.whole((origin.center ? kCentred : 0) | (origin.whiten ? kWhitened : 0) |
            (model.discarded ? kKnowsDiscarded : 0) |
            (origin.feature_weights.size() > 0 ? kWeighsFeatures : 0));
  out.real(origin.total_weight.value_or(0));
  out.real(origin.ddof);
  out.real(origin.epsilon);
  out.real(model.total_variance);
  const Discarded discarded = model.discarded.value_or(Discarded{});
  for (const double sum : discarded.unlisted) out.real(sum);
  out.real(origin.effective_rows.value_or(0));
  out.whole(discarded.listed.size());
  out.whole(static_cast<std::int64_t>(model.report.attempts.size()));
  out.whole(model.report.passes);
  out.real(model.report.error_estimate);
  out.reals(model.mean);
  out.reals(model.scale);
  out.reals(model.feature_variance);
  out.reals(model.variance);
  for (const bool null : model.null) out.whole(null ? 1 : 0);
  out.reals(model.components.data(), model.components.size());
  out.reals(discarded.listed);
  encode_texts(out, model.report);
  out.reals(origin.feature_weights);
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
  const std::int64_t flags =
      in.flags(kCentred | kWhitened | kKnowsDiscarded | (in.version() > 1 ? kWeighsFeatures : 0));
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
  Discarded discarded;
  for (double& sum : discarded.unlisted) sum = in.real(0, kHuge, "a discarded share");
  Index listed = 0;
  Index attempts = 0;
  if (in.version() == 1) {
    decode_version_1(in, data);
  } else {
    const double effective = in.real(0, kHuge, "the effective number of rows");
    if (n_samples > 0) origin.effective_rows = effective;
    listed = in.whole(0, cols - count, "the number of discarded shares");
    attempts = in.whole(0, kMany, "the number of attempts");
  }
  data.report.passes = in.whole(0, kMany, "the passes");
  data.report.error_estimate = in.real(0, kHuge, "the error estimate");
  data.mean = in.reals(cols, -kHuge, kHuge, "a mean");
  data.scale = in.reals(cols, 1 / kHuge, kHuge, "a scale");
  data.feature_variance = in.reals(cols, 0, kHuge, "a feature's variance");
  data.variance = in.reals(count, 0, data.total_variance, "a component's variance");
  for (Index i = 0; i < count; ++i) data.null.push_back(in.whole(0, 1, "a null flag") == 1);
  data.components = in.reals(count, cols, -2, 2, "a component");
  if (in.version() > 1) {
    discarded.listed = in.reals(listed, 0, kHuge, "a discarded share");
    decode_texts(in, attempts, data.report);
  }
  if ((flags & kKnowsDiscarded) != 0) data.discarded = std::move(discarded);
  if ((flags & kWeighsFeatures) != 0)
    origin.feature_weights = in.reals(cols, 0, kHuge, "a feature's weight");
  origin.feature_names = in.names(cols);
  in.finish();
  return Model(std::make_shared<const ModelState>(std::move(data)));
}

void Model::save(const std::filesystem::path& path) const { replace_file(path, to_bytes()); }

Model load(const std::filesystem::path& path) { return decode_file(path, Model::from_bytes); }

}  // namespace eigenpca
