// Saved models and accumulators: whole files come back the same, and others do no harm.
#include <cstring>
#include <filesystem>
#include <limits>
#include <random>
#include <stdexcept>

#include "data.hpp"
#include "exercise.hpp"
#include "harness.hpp"
#include "reseal.hpp"

namespace eigenpca::test {
namespace {

namespace fs = std::filesystem;

struct Scratch {
  Scratch() { fs::create_directory(path); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path =
      fs::temp_directory_path() / ("eigenpca-" + std::to_string(std::random_device()()));
};

// Every field is eight bytes wide.
template <class Number>
std::string with_field(std::string bytes, std::size_t offset, Number value) {
  static_assert(sizeof value == 8);
  std::memcpy(&bytes[offset], &value, sizeof value);
  return resealed(bytes);
}

TEST(a_loaded_model_is_the_same_to_the_bit) {
  const Scratch scratch;
  const Table X = measurements(40, 3);
  Options options = keeping(2);
  options.scale = options.whiten = true;
  options.ddof = 0.5;
  options.weights = whole_weights(40);
  options.feature_names = {"größe", "", std::string("a\0b", 3)};
  const Model model = fit(X, options);
  fit(X).save(scratch.path / "model.pca");
  model.save(scratch.path / "model.pca");
  const Model loaded = load(scratch.path / "model.pca");
  CHECK(loaded.project(X) == model.project(X) && loaded.to_bytes() == model.to_bytes());
  CHECK(loaded.feature_names() == options.feature_names && loaded.whiten() && loaded.ddof() == 0.5);
  CHECK(loaded.n_samples() == 40 && loaded.total_weight() == model.total_weight());
  CHECK(loaded.discarded_power_sums() == model.discarded_power_sums());
  CHECK(loaded.report().kernels == model.report().kernels);
  CHECK(std::distance(fs::directory_iterator(scratch.path), {}) == 1);
}

TEST(a_loaded_accumulator_remembers_its_settings) {
  const Scratch scratch;
  Accumulator total(2);
  total.update(measurements(4, 2), Values{1, 2, 0, 4}, {}, {"x", "y"});
  total.save(scratch.path / "stream");
  const Accumulator loaded = Accumulator::load(scratch.path / "stream");
  CHECK(loaded.n_samples() == 4 && loaded.total_weight() == 7 && loaded.max_components() == 2);
  CHECK(loaded.feature_names() == total.feature_names());
  CHECK(loaded.fit().to_bytes() == total.fit().to_bytes());
  CHECK_THROWS(std::invalid_argument, "holds an accumulator", load(scratch.path / "stream"));
  CHECK_THROWS(std::invalid_argument, "holds a model",
               Accumulator::from_bytes(total.fit().to_bytes()));
}

TEST(trouble_with_the_file_system_is_a_filesystem_error) {
  const Scratch scratch;
  const Model model = fit(measurements(4, 2));
  CHECK_THROWS(fs::filesystem_error, "absent", load(scratch.path / "absent"));
  CHECK_THROWS(fs::filesystem_error, "cannot load", load(scratch.path));
  CHECK_THROWS(fs::filesystem_error, "absent", model.save(scratch.path / "absent" / "model.pca"));
  CHECK_THROWS(fs::filesystem_error, "cannot save", model.save(scratch.path));
  CHECK(fs::is_empty(scratch.path));
}

TEST(a_path_may_be_in_any_script) {
  const Scratch scratch;
  const fs::path path = scratch.path / fs::u8path("模型-модель-🙂.pca");
  CHECK_THROWS(fs::filesystem_error, "cannot load", load(path));
  fit(measurements(4, 2)).save(path);
  CHECK(load(path).n_features() == 2 && fs::directory_iterator(scratch.path)->path() == path);
}

TEST(foreign_newer_and_damaged_files_are_told_apart) {
  const std::string whole = fit(measurements(4, 2)).to_bytes();
  CHECK_THROWS(std::invalid_argument, "not an eigenpca file", Model::from_bytes("a,b\n1,2\n"));
  CHECK_THROWS(std::invalid_argument, "truncated", Model::from_bytes(whole.substr(0, 99)));
  std::string changed = whole;
  changed[99] ^= 1;
  CHECK_THROWS(std::invalid_argument, "checksum", Model::from_bytes(changed));
  changed[8] = 3;
  CHECK_THROWS(std::invalid_argument, "newer", Model::from_bytes(changed));
}

TEST(no_file_loads_once_it_is_cut_short_lengthened_or_changed) {
  for (const std::string& whole : sample_files()) {
    CHECK(resealed(whole) == whole && exercise(whole));
    CHECK(!exercise(resealed(whole + "more")));
    for (std::size_t at = 0; at < whole.size(); at += 3) {
      const Case of("byte", at, "of", whole.size());
      std::string changed = whole;
      changed[at] ^= 4;
      CHECK(!exercise(changed) && !exercise(resealed(whole.substr(0, at))));
    }
  }
}

TEST(extreme_fields_under_a_right_checksum_are_refused_or_harmless) {
  using Real = std::numeric_limits<double>;
  int number = 0;
  for (const std::string& whole : sample_files()) {
    const Case of("sample", number++);
    for (std::size_t at = kFieldsAt; at + 8 + kChecksumBytes <= whole.size(); at += 8) {
      for (const std::int64_t value : {0LL, 1LL, -1LL, 1LL << 60, 0x7FFFFFFFFFFFFFFFLL}) {
        const Case with("byte", at, "is", value);
        exercise(with_field(whole, at, value));
      }
      for (const double value : {Real::max(), -Real::max(), Real::min(), 1e160}) {
        const Case with("byte", at, "is", value);
        exercise(with_field(whole, at, value));
      }
    }
  }
}

}  // namespace
}  // namespace eigenpca::test
