#include "solvers/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace eigenpca::cost {
namespace {

// Reading and packing one dense cell of four bytes.
constexpr double kReadCell = 14;
// One stored entry, in a sparse product with 16 vectors there and back.
constexpr double kSparseEntry = 200;
// Integer products beside float64 ones.
constexpr double kIntegerShare = 0.15;
// Thin products run below the kernel's full speed by this factor.
constexpr double kThinProduct = 1.3;

// LAPACK: tridiagonal form (per size^3), its values (per size^2), one vector by inverse iteration
// (per size), turning a vector back (per size^2), and all vectors at once (per size^3).
constexpr double kTridiagonalise = 5.5;
constexpr double kValues = 2200;
constexpr double kOneVector = 12000;
constexpr double kTurnBack = 5;
constexpr double kAllVectors = 6;

// Lanczos needs about this many vectors for each component, and this many steps besides.
constexpr double kVectorsPerComponent = 2.6;
constexpr double kExtraSteps = 10;
constexpr double kFlatSteps = 35;  // more, on pure noise
// Orthonormalising a block, per cell and vector in it.
constexpr double kBlockQr = 30;
// Lanczos may have to give up, so it is tried only if it promises this share of the other cost.
constexpr double kLanczosMustSave = 0.8;
// For a share of the variance it starts out for this many components, and must promise more.
constexpr Index kFirstCountForShare = 16;
constexpr double kLanczosMustSaveForShare = 0.25;
// Its basis restarts early rather than outgrow this.
constexpr double kBasisBytes = 640e6;
// A matrix of this many bytes stays in the last-level cache, where thin blocks lose nothing.
constexpr double kCachedBytes = 16e6;

// Float32 products need this many columns for their error to be measured, and this much work to be
// worth the risk of a second attempt.
constexpr Index kLeastFloatWidth = 32;
constexpr double kLeastFloatWork = 2e7;
// Their weights must be within this of 1.
constexpr double kFloatWeightReach = 1e20;
constexpr Index kRefinedShare = 16;
constexpr double kDeflationRuns = 30;
constexpr Index kLongestNamedSide = 2048;

double product_share(Precision precision) {
  if (precision == Precision::integer) return kIntegerShare;
  return precision == Precision::float32 ? 0.5 : 1;
}

// Thinner blocks converge in fewer vectors, wider ones read memory less often.
Index block_for(Index least, Index count) { return std::clamp<Index>(count / 256 * 16, least, 48); }

double must_save(const Request& request) {
  return request.count ? kLanczosMustSave : kLanczosMustSaveForShare;
}

double read_cost(const Rows& rows) {
  return rows.cells() * kReadCell * (size_of(rows.type()) > 4 ? 2 : 1);
}

}  // namespace

Multiplier on_rows(const Problem& problem, Precision precision, Index count) {
  const Rows& rows = problem.rows;
  const double share = precision == Precision::float32 ? 0.5 : 1;
  if (rows.is_sparse()) {
    const double step = kSparseEntry * 2 * share * (rows.cells() + 8.0 * rows.cols());
    return {problem.short_side(), kernels::kSparseWidthMultiple, step / 16};
  }
  const Index block = block_for(16, count);
  return {problem.short_side(), block,
          4 * kThinProduct * share * rows.cells() + read_cost(rows) / block};
}

Multiplier on_matrix(Index size, Precision precision, Index count) {
  const double share = precision == Precision::float32 ? 0.5 : 1;
  const double cells = 1.0 * size * size;
  const bool cached = 8 * share * cells <= kCachedBytes;
  const Index block = block_for(cached ? 8 : 16, count);
  return {size, block, share * cells * (2 * kThinProduct + (cached ? 0 : 2 * kReadCell / block))};
}

// If the i-th variance falls as 1/i, as in images and text, a share takes about limit^share.
Index expected_count(const Request& request) {
  const double guess = 16 + 0.5 * std::pow(static_cast<double>(request.limit), request.share);
  return request.count.value_or(std::min(request.limit, static_cast<Index>(guess)));
}

Index first_count(const Request& request) {
  return request.count.value_or(std::min(request.limit, kFirstCountForShare));
}

double eigenpairs(Index size, Index count) {
  const auto n = static_cast<double>(size);
  const double vectors = std::min(count * kOneVector * n, kAllVectors * n * n * n);
  return (kTridiagonalise * n + kValues + kTurnBack * count) * n * n + vectors;
}

double lanczos_step(const Multiplier& multiplier, Index basis) {
  const auto block = static_cast<double>(multiplier.block);
  const double per_cell = 4 * kThinProduct * (basis + 2 * block) + kBlockQr * block;
  return block * (multiplier.per_vector + per_cell * multiplier.size);
}

double lanczos_run(const Multiplier& multiplier, Index count, double flatness) {
  const double steps =
      kVectorsPerComponent * count / multiplier.block + kExtraSteps + kFlatSteps * flatness;
  const Index basis =
      std::min(lanczos_capacity(multiplier, count), static_cast<Index>(steps * multiplier.block));
  return steps * lanczos_step(multiplier, basis / 2) + (1.7 + flatness) * eigenpairs(basis, count);
}

Index lanczos_capacity(const Multiplier& multiplier, Index count) {
  const Index block = multiplier.block;
  const Index roomy = std::max(4 * count + 8 * block, 32 * block);
  const auto affordable = static_cast<Index>(kBasisBytes / (8.0 * multiplier.size));
  return std::min(multiplier.size, std::clamp(affordable, 2 * count + 4 * block, roomy));
}

double normal_equations(const Problem& problem, Precision precision) {
  const Rows& rows = problem.rows;
  const Index size = problem.short_side();
  const Index count = expected_count(problem.request);
  double form = 1.0 * rows.count() * rows.cols() * (size * product_share(precision) + kReadCell);
  if (rows.is_sparse() && !problem.is_wide()) form = std::min(form, sparse_scatter_cost(rows));
  const Precision of_matrix = matrix_precision(size, problem.request);
  return form +
         std::min(eigenpairs(size, count), lanczos_run(on_matrix(size, of_matrix, count), count));
}

bool repays_float(const Rows& rows, Index width) {
  const bool tame_weights =
      rows.least_weight() > 1 / kFloatWeightReach && rows.greatest_weight() < kFloatWeightReach;
  return tame_weights && width >= kLeastFloatWidth && rows.cells() * width >= kLeastFloatWork;
}

Precision first_precision(const Problem& problem, bool transposed) {
  const Rows& rows = problem.rows;
  if (!transposed && has_integer_products(rows)) return Precision::integer;
  if (!is_short_float(rows.type())) return Precision::float64;
  const Index width = transposed ? rows.count() : rows.cols();
  const Index length = transposed ? rows.cols() : rows.count();
  // The last values of a nearly square matrix are tiny, and its products are the lesser cost.
  const bool doomed = length < 8 * width && 2 * expected_count(problem.request) > width;
  return repays_float(rows, width) && !doomed ? Precision::float32 : Precision::float64;
}

Precision matrix_precision(Index size, const Request& request) {
  const bool cached = 8.0 * size * size <= kCachedBytes;
  return request.allows_float() && !cached ? Precision::float32 : Precision::float64;
}

// The last value wanted is guessed from the 1/i law. The products add a few times the rounding.
bool leaves_room_for_float(const Problem& problem, double error, double rounding) {
  const Request& request = problem.request;
  const double value = problem.trace() / (expected_count(request) * std::log(1.0 + request.limit));
  return error + 8 * rounding < request.room(value, value) / 2;
}

bool prefers_lanczos_on_rows(const Problem& problem, Precision precision) {
  const Index count = first_count(problem.request);
  const double run = lanczos_run(on_rows(problem, precision, count), count);
  return run + read_cost(problem.rows) <
         must_save(problem.request) * normal_equations(problem, precision);
}

// trace^2 / |S|_F^2 is about how many values are as large as the first. The spectrum is flat where
// that reaches well past those wanted.
bool prefers_lanczos_on_matrix(const Matrix& lower, const Request& request) {
  if (request.needs_whole_spectrum()) return false;
  const Index size = lower.rows();
  const Index count = first_count(request);
  double squares = lower.diagonal().squaredNorm();
  for (Index i = 1; i < size; ++i) squares += 2 * lower.row(i).head(i).squaredNorm();
  const double large_values = squares > 0 ? std::pow(lower.trace(), 2) / squares : 0;
  const double flatness = std::min(std::pow(large_values / (3.0 * count + 64), 2), 1.0);
  return lanczos_run(on_matrix(size, matrix_precision(size, request), count), count, flatness) <
         must_save(request) * eigenpairs(size, expected_count(request));
}

bool prefers_refinement(Index failed, Index size) { return failed * kRefinedShare <= size; }

bool prefers_deflation(const Problem& problem) {
  const Index count = first_count(problem.request);
  const Index size = problem.short_side();
  const double dense =
      6.0 * problem.rows.count() * problem.rows.cols() * size + 8 * eigenpairs(size, size);
  return kDeflationRuns * lanczos_run(on_rows(problem, Precision::float64, count), count) < dense;
}

bool affords_long_side(Index size) { return size <= kLongestNamedSide; }

double dense_bytes(Index size, Index count, Index cols) {
  return 8 * (6.0 * size * size + 2.0 * count * cols);
}

double lanczos_bytes(const Multiplier& multiplier, Index count, Index cols) {
  const auto capacity = static_cast<double>(lanczos_capacity(multiplier, count));
  const double vectors = 1.7 * capacity + 6.0 * multiplier.block;
  return 8 * (vectors * multiplier.size + 4 * capacity * capacity + (2.0 * count + 64) * cols);
}

}  // namespace eigenpca::cost
