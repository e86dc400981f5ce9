// AA' for sparse rows. A column's products grow with the square of its entries, so in words and
// genes the few common columns have most of them. Those are multiplied as the rows of a scatter
// are.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "input/sparse_reader.hpp"
#include "linalg/aligned.hpp"
#include "passes/carried_row.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sparse_cuts.hpp"
#include "passes/sparse_scatter.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// What transposing an entry and multiplying two cost, in flops of the product kernel.
constexpr double kTransposingCost = 200;
constexpr double kEntryPairCost = 40;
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
// Up to this many entries, to count takes less time than the wrong guesses of a search.
constexpr Index kMostCounted = 96;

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

// These columns as sparse rows, gathered window by window.
class ColumnsAsRows final : public Source {
 public:
  ColumnsAsRows(const std::vector<Column>& columns, Index length)
      : columns_(columns), length_(length) {
    for (const Column& column : columns) starts_.push_back(starts_.back() + column.count);
  }

  Shape shape() const override {
    return {static_cast<Index>(columns_.size()), length_, Type::float64, true};
  }
  Index entries_before(Index row) const override { return starts_[row]; }
  kernels::Lookahead locate(Span /*rows*/, Span /*cols*/) const override { return {}; }

  Window window(Span rows, Span /*cols*/) const override {
    struct Arrays {
      std::vector<std::int64_t> starts{0}, places;
      std::vector<double> values;
    };
    const auto own = std::make_shared<Arrays>();
    const Index count = starts_[rows.end()] - starts_[rows.first];
    own->places.reserve(count);
    own->values.reserve(count);
    std::for_each_n(columns_.begin() + rows.first, rows.count, [&](const Column& a) {
      own->places.insert(own->places.end(), a.rows, a.rows + a.count);
      own->values.insert(own->values.end(), a.values, a.values + a.count);
      own->starts.push_back(own->starts.back() + a.count);
    });
    return {SparseView{own->values.data(), Type::float64, rows.count, length_, count,
                       own->starts.data(), own->places.data(), Type::int64},
            0, own};
  }

 private:
  const std::vector<Column>& columns_;
  Index length_;
  std::vector<Index> starts_{0};
};

// The sum of a a' over these, as the scatter of as many rows.
Matrix scatter_of(const std::vector<Column>& columns, Index size, Team& team) {
  if (columns.empty()) return zeros(size, size);
  const ColumnsAsRows source(columns, size);
  return outer_products({Rows(source, {}, team), Centring::identity(size)}, kFloat64, team).lower;
}

// One of some strips of the rows of AA' that take about as many products each. Those above a row
// grow with the square of the entries above it.
Span strip_of(const Rows& rows, Index index, Index strips) {
  const auto edge = [&](Index at) {
    return at == strips ? rows.n_rows() : row_below(rows, std::sqrt(1.0 * at / strips));
  };
  return {edge(index), edge(index + 1) - edge(index)};
}

// How many of its entries lie above this row.
Index entries_above(const Column& a, std::int32_t row) {
  if (a.count > kMostCounted) return std::lower_bound(a.rows, a.rows + a.count, row) - a.rows;
  return std::accumulate(a.rows, a.rows + a.count, 0,
                         [row](int sum, std::int32_t i) { return sum + (i < row ? 1 : 0); });
}

// Adds a strip of a a'.
void add_to_strip(const Column& a, Span strip, CarriedRow* carried, Matrix& lower) {
  const auto above = [&](Index row) { return entries_above(a, static_cast<std::int32_t>(row)); };
  const Index end = strip.end() < lower.rows() ? above(strip.end()) : a.count;
  for (Index e = strip.first > 0 ? above(strip.first) : 0; e < end; ++e)
    carried[a.rows[e] - strip.first].add(a.rows, a.values, e, &lower(a.rows[e], 0));
}

}  // namespace

// AA' is the sum of a a' over the columns a.
OuterProducts sparse_gram(const Rows& rows, const Centring& centring, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::sparse_scatter({rows, centring, true});
  const Index size = rows.n_rows();
  const double band_entries = std::max(kBandEntries, kEntriesPerSearch * size);
  // A sample of rows shows little of a banded matrix, which even cuts suit.
  const Index least_bands = 1 + static_cast<Index>(rows.cells() / band_entries);
  const std::vector<Span> cuts =
      column_bands(rows, ceil_div(2 * rows.cols(), least_bands), least_bands);
  const auto n_bands = static_cast<Index>(cuts.size());
  const int workers = team.parts(kTransposingCost * rows.cells());
  Slots<Band> bands(n_bands);
  team.begin_pass(size, n_bands);
  {
    Slots<SparseReader<double>> readers(workers);
    team.for_each(n_bands, workers, [&](Index band, int worker) {
      bands.at(band, readers.at(worker, rows, centring), size, cuts[band], centring.factor);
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

  Matrix lower = scatter_of(common, size, team);
  const int parts = team.parts(kEntryPairCost * products);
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
  return {std::move(lower), {{}, squares + low, {}}};
}

}  // namespace eigenpca
