#include "passes/sparse_scatter.hpp"

#include <algorithm>
#include <vector>

#include "base/compensated.hpp"
#include "input/sparse_reader.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// A row of the lower triangle is carried off after as many additions as a dense block makes.
struct CarriedRow {
  Index additions = 0;
  Vector carried;  // empty until then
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

}  // namespace eigenpca
