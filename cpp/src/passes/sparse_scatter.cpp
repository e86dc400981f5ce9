#include "passes/sparse_scatter.hpp"

#include <vector>

#include "input/sparse_reader.hpp"
#include "passes/carried_row.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {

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
      for (Index i = 0; i < static_cast<Index>(a.size()); ++i) {
        const std::int32_t column = columns[i];
        a[i] = entries.values[first + i] * (reader.root_weights()[row] * centring.factor[column]);
        if (column % parts == block.band)
          band[column / parts].add(columns, a.data(), i, &lower(column, 0));
      }
    }
  });
  for (Index i = 0; i < rows.cols(); ++i) bands.at(i % parts)[i / parts].finish(&lower(i, 0));
  return lower;
}

}  // namespace eigenpca
