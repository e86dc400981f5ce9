// A source that is not in memory. It has no windows: a pass over it is written down as an Order and
// handed to the caller, who has it carried out on each chunk (passes/chunk_pass.hpp) and adds up
// what it finds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "eigenpca/chunks.hpp"
#include "input/centring.hpp"
#include "linalg/triangle_sum.hpp"

namespace eigenpca {

// What all the passes of a fit have in common.
struct ChunkLayout {
  Index n_rows = 0;
  Index cols = 0;  // of the chunks as they are read
  bool is_sparse = false;
  bool by_columns = false;
  std::vector<Index> edges;
  std::vector<Index> kept;  // the columns that are fitted; empty if all are
  Vector weights;           // of the rows; may be empty

  Index n_chunks() const { return static_cast<Index>(edges.size()) - 1; }
  // A chunk's rows or columns, as it is read; and as the passes see it, among the kept columns.
  Span as_read(Index chunk) const { return {edges[chunk], edges[chunk + 1] - edges[chunk]}; }
  Span as_kept(Index chunk) const;
};

// A pass, by the function that makes it in memory, with that function's arguments.
struct Order {
  enum class Work : std::uint8_t {
    survey,  // the rows of Chunked::Survey
    empty_columns,
    first_non_finite,
    column_totals,
    outer_products,
    sparse_scatter,
    normal_product,
    combine_rows,
    probe_rows,
    probe_coarsely,
    triangular_factor,
  };

  static Order of(Work work, const Oriented& matrix, Matrix vectors = {},
                  const Precision& precision = kFloat64);

  Work work = Work::survey;
  std::optional<Index> only_chunk{};
  Centring centring{};
  bool transposed = false;
  bool omits_weights = false;
  Vector extra_factors{};
  Matrix vectors{};
  Precision precision = kFloat64;
};

struct PassState {
  std::shared_ptr<const ChunkLayout> layout;
  Order order;
};

// What an order finds. Each part says how two chunks' findings combine.
struct Findings {
  Matrix sums{};
  Matrix greatest{};
  Matrix lower{};  // a lower triangle of sums
  TriangleSum triangles{};
  Matrix sums_low{}, lower_low{};  // what rounding has dropped from the two sums, if anything

  void add(const Findings& other, int threads);
};

// Findings of the same place combine, and those of different places go side by side. A chunk's
// place is its own number if the findings have a column for each of its lines, and else 0.
struct PartialState {
  std::map<Index, Findings> places;
  Index n_chunks = 0;
};

class Chunked final : public Source {
 public:
  // The chunking, the runner and the team must outlive it. Its first pass is the survey.
  Chunked(const Chunking& chunking, const Weights& weights, const RunPass& runner, Team& team);

  // For each column, from the chunk that has it in the heaviest row.
  enum Survey : std::uint8_t {
    kIsEmpty,    // 1 if it is NaN throughout that chunk
    kGuessHigh,  // the shift that guess_centring gives that chunk
    kGuessMiddle,
    kGuessLow,
    kHeaviestNearest,  // the two parts of the cell in that row
    kHeaviestRemainder,
    kSurveyRows,
  };
  const Matrix& survey() const;

  Findings run(Order order) const;

  // Whether a chunk holds whole rows of M = A', or else of M = A. Only then is M'M a sum over
  // chunks.
  bool has_rows_of(bool transposed) const { return transposed == layout_->by_columns; }
  // Whether it is cut by columns because it is wide, though too many may since have been left out.
  bool is_cut_as_wide() const { return layout_->by_columns && layout_->cols > layout_->n_rows; }
  Index n_chunks() const { return layout_->n_chunks(); }
  // What reading all chunks once costs, in flops of the product kernel.
  double price() const;
  // One chunk in memory, without weights; or null.
  const Rows* sample() const { return sample_.get(); }

  Shape shape() const override;
  Window window(Span rows, Span cols) const override;
  Index entries_before(Index row) const override;
  kernels::Lookahead locate(Span /*rows*/, Span /*cols*/) const override { return {}; }
  const Chunked* chunked() const override { return this; }
  std::unique_ptr<const Source> with_columns(const std::vector<Index>& places) const override;

 private:
  const Chunking& chunking_;
  const RunPass& runner_;
  Team& team_;
  std::shared_ptr<const ChunkLayout> layout_;
  std::shared_ptr<const Rows> sample_;
  mutable Matrix survey_;
};

}  // namespace eigenpca
