// AA' for sparse rows. A column's products grow with the square of its entries, so in words and
// genes the few common columns have most of them. Those are filled in and multiplied as dense ones.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/tuning.hpp"
#include "input/sparse_reader.hpp"
#include "linalg/packed.hpp"
#include "passes/carried_row.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sparse_scatter.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// What transposing an entry and multiplying two cost, in flops of the product kernel.
constexpr double kEntryCost = 200;
constexpr double kProductCost = 40;
// A column is common if it is stored in over this share of the rows.
constexpr double kCommonShare = 0.14;
// A band of columns is transposed within the second-level cache if it has this many entries. It
// must be sought in every row, which as many entries a row repay.
constexpr double kBandEntries = 1 << 15;
constexpr double kEntriesPerSearch = 32;
// A strip of AA' stays there if it has this many cells. But each strip looks at every column, which
// takes about as long as this many products.
constexpr double kStripCells = 1 << 16;
constexpr double kProductsPerLook = 48;

struct Column {
  const std::int32_t* rows;  // rising
  const double* values;
  Index count;
};

// A copy of A's entries in some of its columns, column by column.
class Band {
 public:
  Band(SparseReader<double>& reader, Index n_rows, Span cols, const Vector& factor)
      : starts_(cols.count + 2), squares_(n_rows) {
    const auto entries = reader.read({0, n_rows}, cols);
    const Index count = entries.starts[n_rows] - entries.starts[0];
    // Counted two places on, each start is one place on, and ends in its own as the column fills.
    std::for_each_n(entries.columns, count, [&](Index j) { ++starts_[j + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows_ = Aligned<std::int32_t>(count);
    values_ = Aligned<double>(count);
    for (Index i = 0, e = 0; i < n_rows; ++i) {
      const double root = reader.root_weights()[i];
      double high = 0, low = 0;
      for (const Index end = entries.starts[i + 1] - entries.starts[0]; e < end; ++e) {
        const Index j = entries.columns[e];
        const double a = entries.values[e] * (root * factor[cols.first + j]);
        const Index place = starts_[j + 1]++;
        rows_.data()[place] = static_cast<std::int32_t>(i);
        values_.data()[place] = a;
        add_compensated(high, low, a * a);
      }
      squares_[i] = high + low;
    }
    starts_.pop_back();
  }

  template <class Visit>
  void for_each_column(const Visit& visit) const {
    for (auto start = starts_.begin(); start + 1 != starts_.end(); ++start)
      visit(Column{rows_.data() + start[0], values_.data() + start[0], start[1] - start[0]});
  }

  // Of each row's entries here.
  const Vector& squares() const { return squares_; }

 private:
  std::vector<Index> starts_;
  Aligned<std::int32_t> rows_;
  Aligned<double> values_;
  Vector squares_;
};

// A row for each of the columns.
Packed<double> filled_in(const std::vector<Column>& columns, Index n_rows) {
  const auto count = static_cast<Index>(columns.size());
  const Index width = kernels::panel_width<double>();
  Packed<double> packed(count, n_rows);
  for (Index first = 0; first < n_rows; first += width)
    std::fill_n(packed.at(0, first).data, count * width, 0.0);
  std::vector<double*> tops(n_rows);
  for (Index i = 0; i < n_rows; ++i) tops[i] = packed.at(0, i).data + i % width;
  for (Index c = 0; c < count; ++c) {
    for (Index e = 0; e < columns[c].count; ++e)
      tops[columns[c].rows[e]][c * width] = columns[c].values[e];
  }
  return packed;
}

// lower += C'C, in bands of its rows. Each block's product is carried off, as in a dense scatter.
void add_scatter(const Packed<double>& c, Matrix& lower, Team& team) {
  constexpr Index band = kernels::kPanelMultiple;
  const Index size = lower.rows();
  const Index bands = ceil_div(size, band);
  const Index depth = kBlockDepth * tuning.blocks_per_carry;
  team.for_each(bands, team.parts(1.0 * c.rows() * size * size), [&](Index task, int) {
    const Span rows = piece(bands - 1 - task, band, size);
    auto own = lower.block(rows.first, 0, rows.count, rows.end());
    Matrix running = Matrix::Zero(own.rows(), own.cols());
    for (Index first = 0; first < c.rows(); first += depth) {
      run(transposed_product(c.at(first, rows.first), c.at(first, 0),
                             std::min(depth, c.rows() - first), running));
      for (Index i = 0; i < own.rows(); ++i) carry(&running(i, 0), &own(i, 0), own.cols());
      team.advance();
    }
    own += running;
  });
}

// One of some strips of the rows of AA' that take about as many products each. Those above a row
// grow with the square of the entries above it.
Span strip_of(const Rows& rows, Index index, Index strips) {
  const Source& source = rows.source();
  const Index before = source.entries_before(0);
  const auto edge = [&](Index at) {
    const double entries =
        (source.entries_before(rows.n_rows()) - before) * std::sqrt(1.0 * at / strips);
    Index row = 0;
    while (row < rows.n_rows() && (at == strips || source.entries_before(row) - before < entries))
      ++row;
    return row;
  };
  return {edge(index), edge(index + 1) - edge(index)};
}

// Adds a strip of a a'.
void add_to_strip(const Column& a, Span strip, CarriedRow* carried, Matrix& lower) {
  // Columns are short as a rule, and a count has no branch to mispredict.
  const auto above = [&](Index row) {
    return std::accumulate(a.rows, a.rows + a.count, 0,
                           [edge = static_cast<std::int32_t>(row)](int sum, std::int32_t i) {
                             return sum + (i < edge ? 1 : 0);
                           });
  };
  const Index end = strip.end() < lower.rows() ? above(strip.end()) : a.count;
  for (Index e = strip.first > 0 ? above(strip.first) : 0; e < end; ++e)
    carried[a.rows[e] - strip.first].add(a.rows, a.values, e, &lower(a.rows[e], 0));
}

}  // namespace

// AA' is the sum of a a' over the columns a.
OuterProducts sparse_gram(const Rows& rows, const Centring& centring, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::sparse_scatter({rows, centring, true});
  const Index size = rows.n_rows();
  const Index n_bands = std::min(
      rows.cols(),
      1 + static_cast<Index>(rows.cells() / std::max(kBandEntries, kEntriesPerSearch * size)));
  const int workers = team.parts(kEntryCost * rows.cells());
  Slots<Band> bands(n_bands);
  team.begin_pass(size, n_bands);
  {
    Slots<SparseReader<double>> readers(workers);
    team.for_each(n_bands, workers, [&](Index band, int worker) {
      bands.at(band, readers.at(worker, rows, centring), size, stretch(band, n_bands, rows.cols()),
               centring.factor);
      team.advance(1);
    });
  }

  const auto is_common = [&](const Column& a) { return a.count > kCommonShare * size; };
  std::vector<Column> common;
  double products = 0;
  Vector squares = Vector::Zero(size), low = Vector::Zero(size);
  bands.for_each([&](const Band& band) {
    for (Index i = 0; i < size; ++i) add_compensated(squares[i], low[i], band.squares()[i]);
    band.for_each_column([&](const Column& a) {
      is_common(a) ? common.push_back(a) : static_cast<void>(products += 0.5 * a.count * a.count);
    });
  });

  Matrix lower = zeros(size, size);
  const int parts = team.parts(kProductCost * products);
  const double wanted =
      std::min(0.5 * size * size / kStripCells, products / (kProductsPerLook * rows.cols()));
  const Index strips = round_up(std::max<Index>(1, std::lround(wanted)), parts);
  team.begin_pass(size, strips * n_bands);
  team.for_each(strips, parts, [&](Index index, int) {
    const Span strip = strip_of(rows, index, strips);
    std::vector<CarriedRow> carried(strip.count);
    bands.for_each([&](const Band& band) {
      band.for_each_column([&](const Column& a) {
        if (!is_common(a)) add_to_strip(a, strip, carried.data(), lower);
      });
      team.advance(1);
    });
    for (Index i = 0; i < strip.count; ++i) carried[i].finish(&lower(strip.first + i, 0));
  });
  if (!common.empty()) add_scatter(filled_in(common, size), lower, team);
  return {std::move(lower), {{}, squares + low, {}}};
}

}  // namespace eigenpca
