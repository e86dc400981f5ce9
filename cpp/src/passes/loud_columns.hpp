// A few columns that are far longer than the others, as a transformer's outlier features are, would
// bring their large rounding errors into every pair. So what rounding to 16 bits leaves of them is
// rounded in its turn. With H a block's words and L those second words, the block's scatter is
//   (H + L)'(H + L) = H'H + K + K',   K = L'(H + L / 2),
// where L is 0 outside the loud columns.
#pragma once

#include <vector>

#include "input/reader.hpp"

namespace eigenpca {

class LoudColumns {
 public:
  // Of a block that the reader's rows were rounded to, with these turns. `steps` has what a word's
  // unit is worth in each column.
  void find(Reader<float>& reader, Span rows, const float* turns,
            const Packed<kernels::Word>& words, const Vector& steps);

  // From the variance of a cell's error in one word, to that in as many as its column has.
  void reduce(Vector& variances) const;

  // Adds K + K', where Packer::add_product adds H'H.
  void add_product(Span left, Span right, MatrixRef totals) const;

 private:
  void choose(const Vector& steps);

  std::vector<Index> columns_;
  Packed<float> cells_;
  Packed<kernels::Word> words_;
  Matrix products_;  // the rows of K that are not 0
};

}  // namespace eigenpca
