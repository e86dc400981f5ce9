// A Stream behind a lock.
#include "eigenpca/accumulator.hpp"

#include <mutex>
#include <stdexcept>

#include "api/stream_fit.hpp"
#include "platform/lapack_gate.hpp"
#include "storage/files.hpp"
#include "storage/stream_file.hpp"

namespace eigenpca {

namespace {

void refuse_sealed(const Stream& stream) {
  if (stream.summary.is_sealed)
    throw std::logic_error("a sealed accumulator cannot be merged or saved");
}

}  // namespace

struct Accumulator::Guarded {
  // Reads one thing under the lock.
  template <class Read>
  auto read(const Read& read) {
    const std::scoped_lock lock(mutex);
    return read(stream);
  }

  Stream copy() {
    return read([](const Stream& own) { return own; });
  }

  // Recursive, so that a progress callback may look at the accumulator that it reports on.
  std::recursive_mutex mutex;
  bool is_changing = false;
  int threads = 0;
  Stream stream;

  // Holds the lock, and refuses a change from within another.
  class Change {
   public:
    explicit Change(Guarded& guarded) : lock_(guarded.mutex), flag_(guarded.is_changing) {
      if (flag_) throw std::logic_error("an accumulator cannot be used from its own callback");
      flag_ = true;
    }
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change() { flag_ = false; }

   private:
    std::scoped_lock<std::recursive_mutex> lock_;
    bool& flag_;
  };
};

Accumulator::Accumulator(std::optional<Index> max_components, int threads)
    : guarded_(std::make_unique<Guarded>()) {
  if (max_components && *max_components < 1) {
    throw std::invalid_argument("max_components must be at least 1, not " +
                                std::to_string(*max_components));
  }
  check_threads(threads);
  guarded_->threads = threads;
  guarded_->stream.summary.max_components = max_components;
}

Accumulator::Accumulator(const Accumulator& other) : Accumulator({}, other.guarded_->threads) {
  guarded_->stream = other.guarded_->copy();
}

Accumulator& Accumulator::operator=(const Accumulator& other) {
  if (this == &other) return *this;
  Stream copy = other.guarded_->copy();
  const Guarded::Change change(*guarded_);
  guarded_->stream = std::move(copy);
  return *this;
}

Accumulator::~Accumulator() = default;

void Accumulator::update(const Input& batch, const Weights& weights, const Progress& progress,
                         const std::vector<std::string>& feature_names) {
  const Guarded::Change change(*guarded_);
  Stream& stream = guarded_->stream;
  // No last call of `progress` here: if it threw, the batch would count though the call had failed.
  Team team(thread_count(guarded_->threads), &progress);
  Naming naming{"X", feature_names.empty() ? &stream.summary.feature_names : &feature_names};
  naming.remedy = "drop the row, or fill it, as with model.impute(batch) from a fit of whole rows";
  naming.rows_before = stream.n_samples();
  const Index cols = stream.summary.cols();
  const Input input = batch.as_rows_of(cols > 0 ? cols : batch.rows());
  stream.update(Rows(input, weights, team, naming), feature_names, team);
}

void Accumulator::seal() {
  const Guarded::Change change(*guarded_);
  guarded_->stream.summary.is_sealed = true;
}

void Accumulator::merge(const Accumulator& other) {
  const Stream theirs = other.guarded_->copy();
  const Guarded::Change change(*guarded_);
  Team team(thread_count(guarded_->threads));
  refuse_sealed(theirs);
  refuse_sealed(guarded_->stream);
  guarded_->stream.merge(theirs, team);
}

Model Accumulator::fit(const Options& options) const {
  const Guarded::Change change(*guarded_);
  Team team(thread_count(options.threads != 0 ? options.threads : guarded_->threads),
            &options.progress);
  return fit_stream(guarded_->stream, options, team);
}

Index Accumulator::n_samples() const {
  return guarded_->read([](const Stream& stream) { return stream.n_samples(); });
}

double Accumulator::total_weight() const {
  return guarded_->read(
      [](const Stream& stream) { return stream.summary.weight + stream.held.total_weight; });
}

std::optional<Index> Accumulator::n_features() const {
  const Index cols = guarded_->read([](const Stream& stream) { return stream.summary.cols(); });
  return cols > 0 ? std::optional(cols) : std::nullopt;
}

std::optional<Index> Accumulator::max_components() const {
  return guarded_->read([](const Stream& stream) { return stream.summary.max_components; });
}

std::vector<std::string> Accumulator::feature_names() const {
  return guarded_->read([](const Stream& stream) { return stream.summary.feature_names; });
}

std::string Accumulator::to_bytes() const {
  Stream stream = [&] {
    const Guarded::Change change(*guarded_);
    return guarded_->stream;
  }();
  Team team(thread_count(guarded_->threads));
  refuse_sealed(stream);
  stream.compact(team);
  return encode_stream(stream);
}

Accumulator Accumulator::from_bytes(std::string_view bytes, int threads) {
  Accumulator accumulator({}, threads);
  accumulator.guarded_->stream = decode_stream(bytes);
  return accumulator;
}

void Accumulator::save(const std::filesystem::path& path) const { replace_file(path, to_bytes()); }

Accumulator Accumulator::load(const std::filesystem::path& path, int threads) {
  return decode_file(path, [&](std::string_view bytes) { return from_bytes(bytes, threads); });
}

}  // namespace eigenpca
