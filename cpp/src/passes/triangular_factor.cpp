#include "passes/triangular_factor.hpp"

#include <algorithm>

#include "base/tuning.hpp"
#include "input/reader.hpp"
#include "linalg/triangle_sum.hpp"
#include "passes/chunk_pass.hpp"
#include "passes/sweep.hpp"

namespace eigenpca {
namespace {

// Rows of M, or of M V', column-major as LAPACK takes them.
class FactorBlocks {
 public:
  FactorBlocks(const Oriented& matrix, const Packed<double>* columns)
      : reader_(matrix, kRows, matrix.width()), width_(matrix.width()), columns_(columns) {}

  // Valid until the next read.
  Eigen::MatrixXd& read(Span rows) {
    Eigen::MatrixXd& out =
        resized(block_, rows.count, columns_ != nullptr ? columns_->cols() : width_);
    for (Index index = 0; index < ceil_div(rows.count, kRows); ++index) {
      const Span part = piece(index, kRows, rows.count);
      const Span own{rows.first + part.first, part.count};
      auto target = out.middleRows(part.first, part.count);
      if (columns_ == nullptr) {
        target = reader_.read_plain(own, {0, width_});
        continue;
      }
      resized(scores_, part.count, out.cols()).setZero();
      run(product(reader_.read(own, {0, width_}), columns_->at(), width_, scores_));
      target = scores_;
    }
    return out;
  }

 private:
  static constexpr Index kRows = 64;

  Reader<double> reader_;
  Index width_;
  const Packed<double>* columns_;
  Matrix scores_;
  Eigen::MatrixXd block_;
};

}  // namespace

Eigen::MatrixXd triangular_factor(const Oriented& matrix, const Matrix* vectors, Team& team) {
  if (matrix.rows.chunked() != nullptr) return in_chunks::triangular_factor(matrix, vectors, team);
  const Index size = vectors != nullptr ? vectors->rows() : matrix.width();
  const auto columns =
      vectors != nullptr ? Packed<double>::of_transposed(*vectors) : Packed<double>();
  int parts = team.parts(8.0 * matrix.length() * matrix.width() * (size + 8));
  // With one triangle, LAPACK's own threads do the work.
  if (8.0 * size * size * parts > tuning.private_bytes) parts = 1;
  const int lapack_threads = parts == 1 ? team.size() : 1;
  Slots<FactorBlocks> readers(parts);
  Slots<TriangleSum> sums(parts);
  Sweep::dense(matrix, std::clamp<Index>(size, 512, 1024), parts)
      .run(team, [&](const Block& block) {
        FactorBlocks& reader =
            readers.at(block.worker, matrix, vectors != nullptr ? &columns : nullptr);
        sums.at(block.stretch).add_rows(reader.read(block.rows), lapack_threads);
      });
  const auto add = [&](TriangleSum& sum, const TriangleSum& other) { sum.add(other, team.size()); };
  return sums.merged(add).total(team.size());
}

}  // namespace eigenpca
