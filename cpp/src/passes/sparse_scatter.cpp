#include "passes/sparse_scatter.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/compensated.hpp"
#include "input/sparse_reader.hpp"
#include "linalg/aligned.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sweep.hpp"
#include "platform/processor.hpp"

namespace eigenpca {
namespace {

// A row of the lower triangle is carried off after as many additions as a dense block makes.
struct CarriedRow {
  Index additions = 0;
  Vector carried;  // empty until then
};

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

  // One pass counts each column's entries, and another puts them in place.
  Columns(const Rows& rows, const Centring& centring, Team& team) : starts_(rows.cols() + 2) {
    SparseReader<double> reader(rows, centring);
    const Sweep sweep = Sweep::sparse(rows, centring, 1);
    sweep.run(team, [&](const Block& block) {
      const auto entries = reader.read(block.rows);
      std::for_each_n(entries.columns, entries.starts[entries.rows] - entries.starts[0],
                      [&](Index column) { ++starts_[column + 2]; });
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_ = Aligned<Entry>(starts_.back());
    sweep.run(team, [&](const Block& block) {
      const auto entries = reader.read(block.rows);
      for (Index row = 0, e = 0; row < entries.rows; ++row) {
        const double root = reader.root_weights()[row];
        for (const Index end = entries.starts[row + 1] - entries.starts[0]; e < end; ++e) {
          const Index column = entries.columns[e];
          entries_.data()[starts_[column + 1]++] = {
              block.rows.first + row, entries.values[e] * (root * centring.factor[column])};
        }
      }
    });
  }

  const Entry* first_of(Index column) const { return entries_.data() + starts_[column]; }

 private:
  std::vector<Index> starts_;
  Aligned<Entry> entries_;
};

}  // namespace

// Every thread reads all rows and adds to its own rows of the one matrix: with p threads, every
// p-th row is a band.
Matrix sparse_outer_products(const Rows& rows, const Centring& centring, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::sparse_scatter({rows, centring}).lower;
  Matrix lower = zeros(rows.cols(), rows.cols());
  const int parts = team.parts(50 * rows.cells() * rows.cells() / rows.n_rows());
  Sweep sweep = Sweep::sparse(rows, centring, parts);
  sweep.stretches = 1;
  sweep.bands = parts;
  Slots<SparseReader<double>> readers(parts);
  Slots<std::vector<CarriedRow>> bands(parts);
  sweep.run(team, [&](const Block& block) {
    SparseReader<double>& reader = readers.at(block.worker, rows, centring);
    std::vector<CarriedRow>& band = bands.at(block.band, ceil_div(rows.cols(), parts));
    const auto entries = reader.read(block.rows);
    std::vector<double> a;
    for (Index row = 0; row < entries.rows; ++row) {
      const Index first = entries.starts[row] - entries.starts[0];
      const std::int32_t* columns = entries.columns + first;
      a.resize(entries.starts[row + 1] - entries.starts[row]);
      for (std::size_t i = 0; i < a.size(); ++i) {
        const std::int32_t column = columns[i];
        a[i] = entries.values[first + i] * (reader.root_weights()[row] * centring.factor[column]);
        if (column % parts != block.band) continue;
        double* totals = lower.row(column).data();
        const double own = a[i];
        for (std::size_t j = 0; j <= i; ++j) totals[columns[j]] += own * a[j];
        CarriedRow& sum = band[column / parts];
        if (++sum.additions % kBlockDepth != 0) continue;
        if (sum.carried.size() == 0) sum.carried = Vector::Zero(column + 1);
        carry(totals, sum.carried.data(), column + 1);
      }
    }
  });
  for (Index i = 0; i < rows.cols(); ++i) {
    const Vector& carried = bands.at(i % parts)[i / parts].carried;
    lower.row(i).head(carried.size()) += carried.transpose();
  }
  return lower;
}

// Row i of AA' is the sum, over row i's entries, of each times its column down to that entry
// (Gustavson, 1978). That row stays in the first-level cache meanwhile.
OuterProducts sparse_gram(const Rows& rows, const Centring& centring, Team& team) {
  if (rows.chunked() != nullptr) return in_chunks::sparse_scatter({rows, centring, true});
  const Columns columns(rows, centring, team);
  const Index size = rows.n_rows();
  OuterProducts products{zeros(size, size), {{}, Vector::Zero(size), {}}};
  const int workers = team.parts(200 * rows.cells());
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
          totals[i] += a * a;
          add_compensated(squares, low, a * a);
        }
        carry(totals, carried.data(), i + 1);
      }
      products.lower.row(i).head(i + 1) += carried.head(i + 1).transpose();
      products.totals.squares[i] = squares + low;
    }
  });
  return products;
}

}  // namespace eigenpca
