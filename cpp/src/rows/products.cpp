#include "rows/products.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "linalg/decompositions.hpp"
#include "rows/reader.hpp"
#include "rows/sparse_products.hpp"

namespace eigenpca {
namespace {

constexpr Index kPanel = kernels::kPanelMultiple;
// All threads' own triangles together.
constexpr double kPrivateTriangleBytes = 24e6;

template <class T>
void add_normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, MatrixRef result,
                        Team& team) {
  const Span cols{0, matrix.width()};
  const Index count = vectors.rows();
  const Index block_rows = cached_rows<T>(cols.count, 64);
  const auto columns = Packed<T>::of_transposed(vectors);
  const int parts = team.parts(4.0 * (count + 8) * matrix.length() * cols.count);
  std::vector<Matrix> totals(parts);
  team.begin_pass(matrix.rows.count(), matrix.length());
  team.for_each(parts, parts, [&](Index part, int) {
    Reader<T> reader(matrix, block_rows, cols.count);
    Matrix scores(block_rows, count);
    Packed<T> packed_scores(block_rows, count);
    totals[part] = zeros(count, cols.count);
    const Span own = share(part, parts, matrix.length());
    const auto block_at = [&](Index first) {
      return Span{first, std::min(block_rows, own.end() - first)};
    };
    for (Span rows = block_at(own.first); rows.count > 0; rows = block_at(rows.end())) {
      const auto block = reader.read(rows, cols);
      auto own_scores = scores.topRows(rows.count);
      own_scores.setZero();
      run(product(block, columns.at(), cols.count, own_scores),
          reader.locate(block_at(rows.end()), cols));
      packed_scores.set(own_scores);
      run(transposed_product(packed_scores.at(), block, rows.count, totals[part]));
      team.advance(rows.count);
    }
  });
  for (const Matrix& own : totals) result += own;
}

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

template <class T>
Matrix normal_product(const Oriented& matrix, const ConstMatrixRef& vectors, Team& team) {
  // Each thread has totals of its own, so many vectors are taken a group at a time.
  const Index group = matrix.rows.is_sparse() ? kernels::kSparseWidthMultiple : 2 * kPanel;
  Matrix result = zeros(vectors.rows(), vectors.cols());
  for (Index index = 0; index < ceil_div(vectors.rows(), group); ++index) {
    const auto [first, count] = piece(index, group, vectors.rows());
    if (matrix.rows.is_sparse()) {
      result.middleRows(first, count) =
          sparse_normal_product<T>(matrix, vectors.middleRows(first, count), team);
    } else {
      add_normal_product<T>(matrix, vectors.middleRows(first, count),
                            result.middleRows(first, count), team);
    }
  }
  return result;
}

template Matrix normal_product<float>(const Oriented&, const ConstMatrixRef&, Team&);
template Matrix normal_product<double>(const Oriented&, const ConstMatrixRef&, Team&);

Matrix combine_rows(const Rows& rows, const Frame& frame, const ConstMatrixRef& coefficients,
                    Team& team) {
  if (rows.is_sparse()) return sparse_combine_rows(rows, frame, coefficients, team);
  constexpr Index chunk = 4 * kPanel;
  constexpr Index block_rows = 128;
  const auto columns = Packed<double>::of_transposed(coefficients);
  Matrix result = uninitialised(coefficients.rows(), rows.cols());
  const int workers = team.parts(2.0 * (coefficients.rows() + 16) * rows.cells());
  std::vector<std::optional<Reader<double>>> readers(workers);
  team.begin_pass(rows.count(), rows.cols());
  team.for_each(ceil_div(rows.cols(), chunk), workers, [&](Index task, int worker) {
    auto& reader = readers[worker];
    if (!reader) reader.emplace(Oriented{rows, frame}, block_rows, chunk);
    const Span cols = piece(task, chunk, rows.cols());
    auto totals = result.middleCols(cols.first, cols.count);
    totals.setZero();
    for (Index index = 0; index < ceil_div(rows.count(), block_rows); ++index) {
      const Span own = piece(index, block_rows, rows.count());
      run(transposed_product(columns.at(own.first), reader->read(own, cols), own.count, totals),
          reader->locate(piece(index + 1, block_rows, rows.count()), cols));
      team.advance();
    }
    team.advance(cols.count);
  });
  return result;
}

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
