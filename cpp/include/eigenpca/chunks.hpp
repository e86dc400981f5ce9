// Fitting rows that are never in memory at once, but can be read again a chunk at a time.
//
// The fit is that of an array, with the same routes, contract and check. Only its passes over the
// rows are handed to the caller, who may run them anywhere:
//
//   const Model model = fit(chunking, [&](const Pass& pass) {
//     Partial total;
//     for (const Index chunk : pass.chunks()) total.add(pass.apply(chunk, read(chunk)));
//     return total;
//   }, options);
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "eigenpca/model.hpp"

namespace eigenpca {

// How an n x d matrix is cut. Chunks of rows suit a tall one, and chunks of columns a wide one:
// cut the other way, it can only be fitted by Lanczos, at two passes a step.
struct Chunking {
  Index rows = 0;
  Index cols = 0;
  Type type = Type::float64;
  std::optional<double> entries;  // if the chunks are sparse: about how many they store in all
  bool by_columns = false;        // whether a chunk holds whole columns, rather than whole rows
  std::vector<Index> edges;       // chunk i is edges[i] to edges[i + 1] - 1; from 0 to the end
  // About what reading takes, for each byte that it gives. Dear passes are traded for arithmetic.
  double nanoseconds_per_byte = 0.25;
  // Any one chunk, if it is at hand: it shows which precision will do. It must outlive the fit.
  std::optional<Input> sample;
};

struct PartialState;
struct PassState;

// What a pass has found in some chunks. The bytes are for another process of the same release.
class Partial {
 public:
  EIGENPCA_API Partial();
  EIGENPCA_API Partial(const Partial& other);
  EIGENPCA_API Partial(Partial&& other) noexcept;
  EIGENPCA_API Partial& operator=(Partial other) noexcept;
  EIGENPCA_API ~Partial();

  // In any order and grouping. The same ones give the same bits.
  EIGENPCA_API void add(const Partial& other, int threads = 0);
  EIGENPCA_API void add(Partial&& other, int threads = 0);

  EIGENPCA_API double bytes_held() const;
  EIGENPCA_API std::string to_bytes() const;
  EIGENPCA_API static Partial from_bytes(std::string_view bytes);

  // For the library's own use.
  PartialState& state() { return *state_; }

 private:
  std::unique_ptr<PartialState> state_;
};

// What `threads = 0` stands for at present, for a caller who shares them out among chunks.
EIGENPCA_API int default_threads();

// Immutable, cheap to copy and safe to share between threads.
class Pass {
 public:
  // Those that it must be applied to, once each.
  EIGENPCA_API std::vector<Index> chunks() const;
  // A chunk must have the same cells each time.
  EIGENPCA_API Partial apply(Index chunk, const Input& cells, int threads = 0) const;

  EIGENPCA_API std::string to_bytes() const;
  EIGENPCA_API static Pass from_bytes(std::string_view bytes);

  // For the library's own use.
  explicit Pass(std::shared_ptr<const PassState> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const PassState> state_;
};

// Gives the sum of what the pass finds in each of its chunks. An exception cancels the fit.
using RunPass = std::function<Partial(const Pass&)>;

// options.progress is called between passes.
EIGENPCA_API Model fit(const Chunking& chunking, const RunPass& run, const Options& options = {});

}  // namespace eigenpca
