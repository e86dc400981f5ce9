#include "input/chunked.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace eigenpca {
namespace {

// Of the product kernel, on a few cores.
constexpr double kFlopsPerNanosecond = 60;

// With compensation, so that the error does not grow with the number of chunks.
void add_to(Matrix& high, Matrix& low, const Matrix& other, const Matrix& other_low,
            bool is_lower) {
  if (high.rows() != other.rows() || high.cols() != other.cols()) {
    throw std::invalid_argument("these partial results are not of the same pass");
  }
  if (low.size() == 0) low = zeros(high.rows(), high.cols());
  for (Index i = 0; i < high.rows() && high.size() > 0; ++i) {
    double* __restrict sums = &high(i, 0);
    double* __restrict dropped = &low(i, 0);
    const double* terms = &other(i, 0);
    const Index count = is_lower ? i + 1 : high.cols();
    for (Index j = 0; j < count; ++j) add_compensated(sums[j], dropped[j], terms[j]);
    if (other_low.size() > 0) low.row(i).head(count) += other_low.row(i).head(count);
  }
}

// An overflow leaves NaN in the low part, and is to stay infinite.
void settle(Matrix& high, Matrix& low) {
  if (low.size() > 0) high = high.array().isFinite().select(high + low, high);
  low = {};
}

Matrix side_by_side(std::map<Index, Findings>& places, Matrix Findings::* part) {
  Index width = 0;
  for (const auto& [place, found] : places) width += (found.*part).cols();
  Matrix whole = uninitialised((places.begin()->second.*part).rows(), width);
  width = 0;
  for (auto& [place, found] : places) {
    const Matrix own = std::move(found.*part);
    whole.middleCols(width, own.cols()) = own;
    width += own.cols();
  }
  return whole;
}

ChunkLayout checked_layout(const Chunking& chunking, const Weights& weights) {
  const std::vector<Index>& edges = chunking.edges;
  if (edges.empty() || edges.front() != 0 || !std::is_sorted(edges.begin(), edges.end()) ||
      edges.back() != (chunking.by_columns ? chunking.cols : chunking.rows)) {
    throw std::invalid_argument(
        "the chunks' edges must rise from 0 to the number of rows, or of columns");
  }
  ChunkLayout layout{chunking.rows,
                     chunking.cols,
                     chunking.entries.has_value(),
                     chunking.by_columns,
                     edges,
                     {},
                     {}};
  // Rows refuses any others.
  if (const auto& view = weights.view(); view && view->rows == chunking.rows && view->cols == 1) {
    layout.weights.resize(view->rows);
    read_line(down_column(*view, 0, 0), view->rows, layout.weights.data());
  }
  return layout;
}

}  // namespace

Span ChunkLayout::as_kept(Index chunk) const {
  if (!by_columns || kept.empty()) return as_read(chunk);
  const auto place = [&](Index edge) {
    return std::lower_bound(kept.begin(), kept.end(), edge) - kept.begin();
  };
  return {place(edges[chunk]), place(edges[chunk + 1]) - place(edges[chunk])};
}

Order Order::of(Work work, const Oriented& matrix, Matrix vectors, const Precision& precision) {
  return {work,
          {},
          matrix.centring,
          matrix.transposed,
          matrix.omits_weights,
          matrix.extra_factors != nullptr ? *matrix.extra_factors : Vector(),
          std::move(vectors),
          precision};
}

void Findings::add(const Findings& other, int threads) {
  add_to(sums, sums_low, other.sums, other.sums_low, false);
  add_to(lower, lower_low, other.lower, other.lower_low, true);
  if (greatest.size() != other.greatest.size())
    throw std::invalid_argument("these partial results are not of the same pass");
  greatest = greatest.cwiseMax(other.greatest);
  triangles.add(other.triangles, threads);
}

Chunked::Chunked(const Chunking& chunking, const Weights& weights, const RunPass& runner,
                 Team& team)
    : chunking_(chunking),
      runner_(runner),
      team_(team),
      layout_(std::make_shared<const ChunkLayout>(checked_layout(chunking, weights))) {
  const std::optional<Input>& sample = chunking.sample;
  if (!sample || sample->dense() == nullptr || sample->rows() == 0 || sample->cols() == 0) return;
  if (chunking.by_columns ? sample->rows() != chunking.rows : sample->cols() != chunking.cols) {
    throw std::invalid_argument("the sample must be one of the chunks");
  }
  sample_ = std::make_shared<const Rows>(*sample, Weights(), team);
}

const Matrix& Chunked::survey() const {
  if (survey_.size() > 0) return survey_;
  Order order{Order::Work::survey};
  if (!layout_->by_columns) {
    Index heaviest = 0;
    if (layout_->weights.size() > 0) layout_->weights.maxCoeff(&heaviest);
    const std::vector<Index>& edges = layout_->edges;
    order.only_chunk = std::upper_bound(edges.begin(), edges.end(), heaviest) - edges.begin() - 1;
  }
  return survey_ = run(std::move(order)).sums;
}

Findings Chunked::run(Order order) const {
  if (!order.only_chunk) team_.begin_pass(layout_->n_rows, 1);
  const Pass pass(std::make_shared<const PassState>(PassState{layout_, std::move(order)}));
  Partial partial = runner_(pass);
  team_.advance(1);
  if (partial.state().n_chunks != static_cast<Index>(pass.chunks().size())) {
    throw std::invalid_argument("a pass must be applied once to each of its chunks");
  }
  std::map<Index, Findings>& places = partial.state().places;
  if (places.size() > 1)
    return {side_by_side(places, &Findings::sums), side_by_side(places, &Findings::greatest)};
  Findings& found = places.begin()->second;
  settle(found.sums, found.sums_low);
  settle(found.lower, found.lower_low);
  return std::move(found);
}

double Chunked::price() const {
  const auto size = static_cast<double>(size_of(chunking_.type));
  const double bytes =
      chunking_.entries ? *chunking_.entries * (size + 4) : size * chunking_.rows * chunking_.cols;
  return kFlopsPerNanosecond * chunking_.nanoseconds_per_byte * bytes;
}

Source::Shape Chunked::shape() const {
  const Index cols =
      layout_->kept.empty() ? layout_->cols : static_cast<Index>(layout_->kept.size());
  return {layout_->n_rows, cols, chunking_.type, layout_->is_sparse};
}

Window Chunked::window(Span /*rows*/, Span /*cols*/) const {
  throw std::logic_error("chunks are read only by passes");
}

Index Chunked::entries_before(Index row) const {
  return static_cast<Index>(chunking_.entries.value_or(0) * row / layout_->n_rows);
}

std::unique_ptr<const Source> Chunked::with_columns(const std::vector<Index>& places) const {
  auto chosen = std::make_unique<Chunked>(*this);
  ChunkLayout layout = *layout_;
  layout.kept = places;
  chosen->layout_ = std::make_shared<const ChunkLayout>(std::move(layout));
  chosen->survey_ = Matrix(survey()(Eigen::seqN(0, survey().rows()), places));
  chosen->sample_.reset();
  return chosen;
}

std::vector<Index> Pass::chunks() const {
  if (state_->order.only_chunk) return {*state_->order.only_chunk};
  std::vector<Index> chunks;
  for (Index chunk = 0; chunk < state_->layout->n_chunks(); ++chunk) {
    if (state_->layout->as_kept(chunk).count > 0) chunks.push_back(chunk);
  }
  return chunks;
}

}  // namespace eigenpca
