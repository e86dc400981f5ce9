// A block of M's rows as both operands of its scatter, in each precision. It is read, shifted and
// packed once, and tallied while it is in the cache.
#pragma once

#include <memory>

#include "input/centring.hpp"
#include "passes/column_totals.hpp"

namespace eigenpca {

// The rows of a block of floats or doubles: the most terms in a running sum of their products.
constexpr Index kBlockDepth = 256;

// The variance of the error that rounding to 16 bits leaves in a cell. It differs from block to
// block.
struct CellVariances {
  Vector greatest;  // for each column, over the blocks
  Vector squares;   // the sum of its squares over the blocks
  Vector faint;     // the sum of the squared errors that may not be random; see kernels::Rounding
};

// A block's own numbers, which differ from pass to pass as the columns' random factors do.
RandomStream block_random(const Oriented& matrix, Span rows);
// Where the columns have random factors, each block has one too. Data that take few values would
// otherwise round the same way in every block, and their errors would not average out.
inline double random_gain(RandomStream& random) { return 1 - random.uniform() / 4; }

// Any one thread at a time may pack; then all may multiply.
class Packer {
 public:
  // For kInteger, the shift must be whole and the factors 1.
  static std::unique_ptr<Packer> make(const Oriented& matrix, const Precision& precision);
  static Index block_rows(const Precision& precision);

  virtual ~Packer() = default;

  virtual void pack(Span rows) = 0;
  // totals += the block's `left` columns, transposed, times its `right` ones. Both start at a
  // panel. If they are the same, only the lower triangle is sure to be added.
  virtual void add_product(Span left, Span right, MatrixRef totals,
                           const kernels::Lookahead& ahead) const = 0;

  Tallier tallier;
  bool has_used_float64 = false;
  CellVariances cell_variances;  // empty unless it rounds

 protected:
  explicit Packer(Index width) : tallier(width) {}
};

}  // namespace eigenpca
