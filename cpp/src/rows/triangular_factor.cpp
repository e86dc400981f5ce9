#include "rows/triangular_factor.hpp"

#include <algorithm>
#include <vector>

#include "linalg/decompositions.hpp"
#include "rows/reader.hpp"

namespace eigenpca {
namespace {

// All threads' own triangles together.
constexpr double kPrivateTriangleBytes = 24e6;

// Rows of M, or of M V', column-major as LAPACK takes them.
class FactorBlocks {
 public:
  FactorBlocks(const Oriented& matrix, const Packed<double>* columns)
      : reader_(matrix, kRows, matrix.width()), width_(matrix.width()), columns_(columns) {}

  void read(Span rows, Eigen::MatrixXd& out) {
    resized(out, rows.count, columns_ != nullptr ? columns_->cols() : width_);
    for (Index index = 0; index < ceil_div(rows.count, kRows); ++index) {
      const Span part = piece(index, kRows, rows.count);
      const auto block = reader_.read({rows.first + part.first, part.count}, {0, width_});
      auto target = out.middleRows(part.first, part.count);
      if (columns_ == nullptr) {
        unpack(block, target);
        continue;
      }
      resized(scores_, part.count, out.cols()).setZero();
      run(product(block, columns_->at(), width_, scores_));
      target = scores_;
    }
  }

 private:
  static constexpr Index kRows = 64;

  Reader<double> reader_;
  Index width_;
  const Packed<double>* columns_;
  Matrix scores_;
};

// Rounding errors pile up with each block that one triangle absorbs, so a long stretch of rows is
// split in halves, whose triangles are merged.
Eigen::MatrixXd factor_of(FactorBlocks& blocks, Span rows, Index size, int threads, Team& team) {
  const Index block_rows = std::clamp<Index>(size, 512, 1024);
  if (rows.count > 64 * std::max(block_rows, 16 * size)) {
    const Index half = rows.count / 2;
    Eigen::MatrixXd triangle = factor_of(blocks, {rows.first, half}, size, threads, team);
    Eigen::MatrixXd other =
        factor_of(blocks, {rows.first + half, rows.count - half}, size, threads, team);
    absorb_rows(triangle, other, threads);
    return triangle;
  }
  Eigen::MatrixXd triangle = Eigen::MatrixXd::Zero(size, size);
  Eigen::MatrixXd block;
  for (Index first = rows.first; first < rows.end(); first += block_rows) {
    blocks.read({first, std::min(block_rows, rows.end() - first)}, block);
    absorb_rows(triangle, block, threads);
    team.advance(block.rows());
  }
  return triangle;
}

}  // namespace

Eigen::MatrixXd triangular_factor(const Oriented& matrix, const Matrix* vectors, Team& team) {
  const Index size = vectors != nullptr ? vectors->rows() : matrix.width();
  const auto columns =
      vectors != nullptr ? Packed<double>::of_transposed(*vectors) : Packed<double>();
  int parts = team.parts(8.0 * matrix.length() * matrix.width() * (size + 8));
  // With one triangle, LAPACK's own threads do the work.
  if (8.0 * size * size * parts > kPrivateTriangleBytes) parts = 1;
  const int lapack_threads = parts == 1 ? team.size() : 1;
  std::vector<Eigen::MatrixXd> triangles(parts);
  team.begin_pass(matrix.rows.count(), matrix.length());
  team.for_each(parts, parts, [&](Index part, int) {
    FactorBlocks blocks(matrix, vectors != nullptr ? &columns : nullptr);
    triangles[part] =
        factor_of(blocks, share(part, parts, matrix.length()), size, lapack_threads, team);
  });
  for (int step = 1; step < parts; step *= 2) {
    team.for_each(ceil_div(parts - step, 2 * Index{step}), parts, [&](Index pair, int) {
      absorb_rows(triangles[2 * pair * step], triangles[(2 * pair + 1) * step], 1);
    });
  }
  return std::move(triangles[0]);
}

}  // namespace eigenpca
