#include "solvers/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "input/line_reader.hpp"
#include "lanczos/schedule.hpp"
#include "linalg/balance.hpp"
#include "passes/half_dense.hpp"
#include "passes/scatter.hpp"
#include "passes/whole_numbers.hpp"
#include "solvers/normal_matrix.hpp"

namespace eigenpca::cost {
namespace {

// Reading and packing one dense cell of four bytes.
constexpr double kReadCell = 14;
// One stored entry, in a sparse float32 product with 16 vectors there and back.
constexpr double kSparseEntry = 150;
// A whole scatter, with its packing and its totals, over its products alone.
constexpr double kScatterOverhead = 1.2;
// Winograd's product, over the plain one.
constexpr double kBalancedCost = 0.8;
// The vectors of length d that the check holds at once.
constexpr double kCheckVectors = 10;
// For a share of the variance, Lanczos starts out for this many components.
constexpr Index kFirstCountForShare = 16;
// Float32 values add up to the trace only to about this, and may never reach a share closer to 1.
constexpr double kFloat32ShareError = 1e-5;
// Float32 products need weights within this factor of 1.
constexpr double kFloat32WeightReach = 1e20;
// Products with a coarse copy add this many times the rounding of the copy itself.
constexpr double kCopyProductError = 4;

// Clearing one cell of a chunk's own matrix, and adding it to the sum.
constexpr double kChunkCell = 250;
// For chunks, Lanczos's block grows up to this. The steps that it takes besides one for each block
// of pairs fall as its width to this power.
constexpr Index kWidestBlock = 128;
constexpr double kStepsSaved = 0.2;

// A coarse basis pays once the basis would leave the cache.
Precision basis_for(Index size, const Precision& precision, Index count) {
  return 8 * (3.0 * count + 128) * size > tuning.cached_bytes / 4 ? precision : kFloat64;
}

// Thinner blocks converge in fewer vectors, wider ones read memory less often.
Index block_for(Index least, Index count) { return std::clamp<Index>(count / 256 * 16, least, 48); }

double lanczos_fraction(const Request& request) {
  return request.count ? tuning.lanczos_fraction : tuning.lanczos_fraction_for_share;
}

double read_cost(const Rows& rows) {
  return rows.cells() * kReadCell * (size_of(rows.type()) > 4 ? 2 : 1);
}

lanczos::OperatorCost on_rows_in_memory(const Job& job, const Precision& precision, Index count) {
  const Rows& rows = job.rows;
  const Precision basis = basis_for(job.short_side(), precision, count);
  if (rows.is_sparse()) {
    const double step = kSparseEntry * 2 * precision.cost * (rows.cells() + 8.0 * rows.cols());
    return {job.short_side(), kernels::kSparseWidthMultiple, step / kernels::kSparseWidthMultiple,
            basis};
  }
  // Rows that are copied at each step are better read half as often.
  const bool is_in_place = are_plain_rows(rows) && !rows.is_weighted() &&
                           (rows.type() == Type::float32 || rows.type() == Type::float64);
  const Index block = block_for(is_in_place ? 8 : 16, count);
  const double products = 4 * lanczos::kThinProductCost * precision.cost * rows.cells();
  return {job.short_side(), block, products + read_cost(rows) / (is_in_place ? 4 : 1) / block,
          basis};
}

bool can_count_in_float32(const Request& request) {
  return request.count || request.share < 1 - kFloat32ShareError;
}

// A float32 copy pays only where the float64 one would leave the cache.
Precision cheapest_copy(Index size, const Request& request) {
  return request.allows_float32() && can_count_in_float32(request) &&
                 8.0 * size * size > tuning.cached_bytes
             ? kFloat32
             : kFloat64;
}

bool suits_float32(const Job& job, bool transposed) {
  const Rows& rows = job.rows;
  const Index width = transposed ? rows.n_rows() : rows.cols();
  const Index length = transposed ? rows.cols() : rows.n_rows();
  // The last values of a nearly square matrix are tiny, and its products are the lesser cost.
  const bool doomed = length < 8 * width && 2 * expected_count(job.request) > width;
  return repays_float32(rows, width) && !doomed && can_count_in_float32(job.request);
}

}  // namespace

// If the i-th variance falls as 1/i, as in images and text, a share takes about limit^share.
Index expected_count(const Request& request) {
  if (request.count) return *request.count;
  const double guess = 16 + 0.5 * std::pow(static_cast<double>(request.limit), request.share);
  return std::min(request.limit, static_cast<Index>(guess));
}

Index first_count(const Request& request) {
  return request.count.value_or(std::min(request.limit, kFirstCountForShare));
}

// A wider block takes more vectors in all, but fewer steps, each of which pays for reading the
// chunks.
lanczos::OperatorCost on_rows(const Job& job, const Precision& precision, Index count) {
  const lanczos::OperatorCost in_memory = on_rows_in_memory(job, precision, count);
  if (job.price_of_pass() == 0) return in_memory;
  const double price = job.price_of_pass() * (job.can_form(job.is_wide()) ? 1 : 2);
  const auto with_block = [&](Index block) -> lanczos::OperatorCost {
    return {in_memory.size, block, in_memory.per_vector + price / block, in_memory.basis};
  };
  const auto total = [&](Index block) {
    return lanczos::run_cost(with_block(block), count) *
           std::pow(1.0 * in_memory.block / block, kStepsSaved);
  };
  Index block = in_memory.block;
  while (2 * block <= std::min(kWidestBlock, in_memory.size / 8) && total(2 * block) < total(block))
    block *= 2;
  return with_block(block);
}

lanczos::OperatorCost on_matrix(Index size, const Precision& precision, Index count) {
  const double cells = precision.cost * size * size;  // in float64's bytes and time
  const bool cached = 8 * cells <= tuning.cached_bytes;
  const Index block = block_for(8, count);
  return {size, block,
          cells * (2 * lanczos::kThinProductCost + (cached ? 0 : kReadCell / 4 / block)),
          basis_for(size, precision, count)};
}

double forming_and_decomposing(const Job& job, const Precision& precision, double flatness) {
  const Rows& rows = job.rows;
  const Index size = job.short_side();
  const Index count = expected_count(job.request);
  const bool is_balanced = precision != kInteger && Balance<double>::pays(size / 2);
  const double product = kScatterOverhead * precision.cost * (is_balanced ? kBalancedCost : 1);
  double form = 1.0 * rows.n_rows() * rows.cols() * (product * size + kReadCell);
  if (!job.is_wide()) form = std::min(form, half_dense_cost(rows, precision));
  if (has_sparse_scatter(rows, job.is_wide(), precision))
    form = sparse_scatter_cost(rows, job.is_wide());
  if (rows.chunked() != nullptr) form += kChunkCell * rows.chunked()->n_chunks() * size * size;
  const auto products = on_matrix(size, cheapest_copy(size, job.request), count);
  return form + job.price_of_pass() +
         std::min(eigenpairs_cost(size, count), lanczos::run_cost(products, count, flatness));
}

bool repays_float32(const Rows& rows, Index width) {
  return is_short_float(rows.type()) && rows.least_weight() > 1 / kFloat32WeightReach &&
         rows.greatest_weight() < kFloat32WeightReach && width >= tuning.least_float32_width &&
         rows.cells() * width >= tuning.least_float32_flops;
}

Precision precision_on_rows(const Job& job) {
  return suits_float32(job, job.is_wide()) ? kFloat32 : kFloat64;
}

// Scaled columns are no longer whole, and AA' cannot be scaled afterwards.
Precision likely_precision(const Job& job, bool transposed) {
  const Standardisation& how = job.standardisation;
  if ((!transposed || how.treats_columns_alike()) &&
      has_integer_products(job.rows, how.center, transposed))
    return kInteger;
  // A covariance in float64 stands in for the rows in the check, which spares a pass.
  const double saved = (1 - kFloat32.cost) * job.rows.cells() * job.rows.cols();
  if (!transposed && job.price_of_pass() > saved) return kFloat64;
  return suits_float32(job, transposed) && !has_sparse_scatter(job.rows, transposed, kFloat32)
             ? kFloat32
             : kFloat64;
}

// The last value wanted is guessed from the 1/i law.
Precision copy_precision(const Matrix& lower, const Request& request) {
  const Precision cheapest = cheapest_copy(lower.rows(), request);
  const double value = lower.trace() / (expected_count(request) * std::log(1.0 + request.limit));
  const double expected = kCopyProductError * rounding_of_copy(lower, cheapest);
  return expected < request.contract.tolerance(value, value) / 2 ? cheapest : kFloat64;
}

bool may_round(const Rows& rows, bool transposed) {
  return !transposed && kernels::active_set().integers.rounding_pays &&
         rows.cols() >= tuning.least_rounded_width;
}

double run_on_rows(const Job& job, const Precision& precision, double flatness) {
  const Index count = first_count(job.request);
  return lanczos::run_cost(on_rows(job, precision, count), count, flatness) + read_cost(job.rows) +
         2 * job.price_of_pass();
}

bool prefers_lanczos_on_rows(const Job& job, const Precision& precision, const Precision& forming,
                             double flatness) {
  return !job.request.needs_whole_spectrum() &&
         run_on_rows(job, precision, flatness) <
             lanczos_fraction(job.request) * forming_and_decomposing(job, forming, flatness);
}

// trace^2 / |S|_F^2 is about how many values are as large as the first. The spectrum is flat where
// that reaches well past those wanted.
bool prefers_lanczos_on_matrix(const Matrix& lower, const Request& request) {
  const Index size = lower.rows();
  if (request.needs_whole_spectrum() || request.count.value_or(1) > size) return false;
  const Index count = first_count(request);
  const auto is_quicker = [&](double flatness) {
    return lanczos::run_cost(on_matrix(size, cheapest_copy(size, request), count), count,
                             flatness) <
           lanczos_fraction(request) * eigenpairs_cost(size, expected_count(request));
  };
  // The matrix is read only where the choice hangs on its spectrum.
  if (is_quicker(0) == is_quicker(1)) return is_quicker(0);
  double squares = lower.diagonal().squaredNorm();
  for (Index i = 1; i < size; ++i) squares += 2 * lower.row(i).head(i).squaredNorm();
  const double large_values = squares > 0 ? std::pow(lower.trace(), 2) / squares : 0;
  return is_quicker(std::min(std::pow(large_values / (3.0 * count + 64), 2), 1.0));
}

bool prefers_refinement(Index n_trusted, Index n_pairs) {
  return n_pairs - n_trusted <= tuning.refined_fraction * n_pairs;
}

bool prefers_deflation(const Job& job) {
  const Index count = first_count(job.request);
  const Index size = job.short_side();
  const double direct =
      6.0 * job.rows.n_rows() * job.rows.cols() * size + 8 * eigenpairs_cost(size, size);
  return tuning.deflation_runs * lanczos::run_cost(on_rows(job, kFloat64, count), count) < direct;
}

double direct_bytes(Index size) { return 8 * 6.0 * size * size; }

double direct_bytes(const Job& job) {
  return direct_bytes(job.short_side()) +
         8 * (2.0 * first_count(job.request) + kCheckVectors) * job.rows.cols();
}

// Besides the basis: the model twice over, and a sparse pass's totals.
double lanczos_bytes(const Job& job) {
  const Index count = job.request.count.value_or(1);
  return lanczos::bytes_for(on_rows(job, kFloat64, count), count) +
         8 * (2.0 * count + 64) * job.rows.cols();
}

}  // namespace eigenpca::cost
