// AA' for sparse rows. A column's products grow with the square of its entries, so in words and
// genes the few common columns have most of them. Those are filled in and multiplied as dense ones.
#include <algorithm>
#include <limits>
#include <vector>

#include "base/compensated.hpp"
#include "base/tuning.hpp"
#include "input/sparse_reader.hpp"
#include "linalg/packed.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sparse_scatter.hpp"
#include "passes/sweep.hpp"
#include "platform/processor.hpp"

namespace eigenpca {
namespace {

// What an entry costs, in flops of the product kernel.
constexpr double kEntryCost = 200;
// A column is common if it is stored in over this share of the rows.
constexpr double kCommonShare = 0.18;
// Later rows of AA' are longer, so each thread takes several stretches of them.
constexpr Index kStretchesPerWorker = 8;
// Entries lead to columns all over memory, so each is fetched this early.
constexpr Index kEntriesAhead = 8;

// A copy of A's entries, column by column and from the top down.
class Columns {
 public:
  struct Entry {
    Index row;
    double value;
  };

  // One pass counts each column's entries in each stretch of rows, and another puts them in place.
  Columns(const Rows& rows, const Centring& centring, Team& team) : starts_(rows.cols()) {
    const int parts = parts_with_totals(rows, kEntryCost, sizeof(Index), team);
    Slots<SparseReader<double>> readers(parts);
    Places places = Places::Zero(parts, rows.cols());
    const Sweep sweep = Sweep::sparse(rows, centring, parts);
    sweep.run(team, [&](const Block& block) {
      const auto entries = readers.at(block.worker, rows, centring).read(block.rows);
      std::for_each_n(entries.columns, entries.starts[entries.rows] - entries.starts[0],
                      [&](Index column) { ++places(block.stretch, column); });
    });
    lay_out(places, rows.n_rows());
    sweep.run(team, [&](const Block& block) {
      SparseReader<double>& reader = readers.at(block.worker, rows, centring);
      const auto entries = reader.read(block.rows);
      const Index width = kernels::panel_width<double>();
      for (Index row = 0, e = 0; row < entries.rows; ++row) {
        const Index i = block.rows.first + row;
        const double root = reader.root_weights()[row];
        double* const dense = common_.at(0, i).data + i % width;
        for (const Index end = entries.starts[row + 1] - entries.starts[0]; e < end; ++e) {
          const Index column = entries.columns[e];
          const double value = entries.values[e] * (root * centring.factor[column]);
          Index& place = places(block.stretch, column);
          if (place < 0) {
            dense[~place * width] = value;
          } else {
            entries_.data()[place++] = {i, value};
          }
        }
      }
    });
  }

  // A common column has none here, and gives one that lies below all rows.
  const Entry* first_of(Index column) const { return entries_.data() + starts_[column]; }
  // One for each row.
  const Packed<double>& common() const { return common_; }

 private:
  using Places = RowMatrix<Index>;

  // Turns each count into the place of its first entry, or into ~(its row among the common ones).
  void lay_out(Places& places, Index n_rows) {
    Index n_common = 0;
    Index n_entries = 1;
    for (Index j = 0; j < places.cols(); ++j) {
      if (places.col(j).sum() > kCommonShare * n_rows) {
        places.col(j).setConstant(~n_common++);
        continue;
      }
      starts_[j] = n_entries;
      for (Index& place : places.col(j)) n_entries += std::exchange(place, n_entries);
    }
    entries_ = Aligned<Entry>(n_entries);
    entries_.data()[0] = {std::numeric_limits<Index>::max(), 0};
    common_ = Packed<double>(n_common, n_rows);
    const Index width = kernels::panel_width<double>();
    for (Index i = 0; i < n_rows; i += width)
      std::fill_n(common_.at(0, i).data, n_common * width, 0.0);
  }

  std::vector<Index> starts_;
  Aligned<Entry> entries_;
  Packed<double> common_;
};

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

}  // namespace

// Row i of AA' is the sum, over row i's entries, of each times its column down to that entry
// (Gustavson, 1978). That row stays in the first-level cache meanwhile.
OuterProducts sparse_gram(const Rows& rows, const Centring& centring, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::sparse_scatter({rows, centring, true});
  const Columns columns(rows, centring, team);
  const Index size = rows.n_rows();
  OuterProducts products{zeros(size, size), {{}, Vector::Zero(size), {}}};
  const int workers = team.parts(kEntryCost * rows.cells());
  Sweep sweep = Sweep::sparse(rows, centring, workers);
  sweep.stretches = kStretchesPerWorker * workers;
  Slots<SparseReader<double>> readers(workers);
  sweep.run(team, [&](const Block& block) {
    SparseReader<double>& reader = readers.at(block.worker, rows, centring);
    const auto entries = reader.read(block.rows);
    Vector carried(block.rows.end());
    for (Index row = 0, e = 0; row < entries.rows; ++row) {
      const Index i = block.rows.first + row;
      const Index end = entries.starts[row + 1] - entries.starts[0];
      double* const totals = products.lower.row(i).data();
      double squares = 0, low = 0;
      carried.head(i + 1).setZero();
      while (e < end) {
        for (const Index stop = std::min(end, e + kBlockDepth); e < stop; ++e) {
          prefetch(columns.first_of(entries.columns[std::min(e + kEntriesAhead, end - 1)]));
          const double a = entries.values[e] *
                           (reader.root_weights()[row] * centring.factor[entries.columns[e]]);
          const Columns::Entry* other = columns.first_of(entries.columns[e]);
          for (; other->row < i; ++other) totals[other->row] += a * other->value;
          totals[i] += other->row == i ? a * a : 0;
          add_compensated(squares, low, a * a);
        }
        carry(totals, carried.data(), i + 1);
      }
      products.lower.row(i).head(i + 1) += carried.head(i + 1).transpose();
      products.totals.squares[i] = squares + low;
    }
  });
  if (columns.common().rows() > 0) add_scatter(columns.common(), products.lower, team);
  return products;
}

}  // namespace eigenpca
