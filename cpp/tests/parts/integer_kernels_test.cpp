// The portable set has no integer kernels, so these meet their definition in plain loops.
#include <cmath>

#include "harness.hpp"
#include "kernel_sets.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::kernels {
namespace {

using test::Case;

std::vector<double> scatter_of(const KernelSet& set, Block<Word>& left, Block<Word>& right,
                               Index rows, Index cols, int rows_per_word, const double* steps) {
  std::vector<double> totals(cols * cols);
  const Index depth = (rows + rows_per_word - 1) / rows_per_word;
  set.integers.product({{left.panels(),
                         right.panels(),
                         cols,
                         cols,
                         depth,
                         true,
                         true,
                         totals.data(),
                         nullptr,
                         nullptr,
                         cols,
                         {},
                         1},
                        rows_per_word,
                        steps,
                        steps});
  return totals;
}

void check_exact_products(const KernelSet& set, int seed) {
  Random random(seed);
  const Index rows = seed % 5 == 0 ? kIntegerRows : 1 + random.below(seed % 5 == 1 ? 511 : 40);
  const Index cols = 1 + random.below(rows > 40 ? 52 : 110);
  const int rows_per_word = seed % 2 == 0 && set.integers.quads != Quads::none ? 4 : 2;
  const bool is_weighted = seed % 3 == 0;
  const bool is_signed = rows_per_word == 2 || set.integers.quads == Quads::bytes;
  const int greatest = (rows_per_word == 2 ? 2047 : is_signed ? 127 : 15) / (is_weighted ? 3 : 1);
  const int least = is_signed ? -greatest - (rows_per_word == 4 && !is_weighted ? 1 : 0) : 0;
  const Index width = set.floats.panel_width;
  Block<float> block(width, rows, cols);
  std::vector<double> weights(rows);
  for (Index row = 0; row < rows; ++row) {
    weights[row] = is_weighted ? random.below(4) : 1;
    // The first two columns make the largest sums.
    for (Index col = 0; col < cols; ++col) {
      block.at(row, col) =
          static_cast<float>(col == 0   ? greatest
                             : col == 1 ? least
                                        : least + random.below(greatest - least + 1));
    }
  }
  Block<Word> left(width, kIntegerRows / 2, cols), right(width, kIntegerRows / 2, cols);
  const auto narrow = [&](const double* weight, Block<Word>& out) {
    return set.integers.narrow({block.panels(), rows, cols, weight, rows_per_word, out.panels()});
  };
  CHECK(narrow(weights.data(), left) && narrow(nullptr, right));
  const std::vector<double> totals =
      scatter_of(set, left, right, rows, cols, rows_per_word, nullptr);
  for (Index i = 0; i < cols; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double sum = 0;
      for (Index row = 0; row < rows; ++row)
        sum += weights[row] * block.at(row, i) * block.at(row, j);
      CHECK_NEAR(totals[i * cols + j], sum, 0);
    }
  }
  const float above = rows_per_word == 2 ? 32768 : is_signed ? 128 : 16;
  for (const float outside : {above, is_signed ? -above - 1 : -1}) {
    block.at(rows - 1, cols - 1) = outside;
    CHECK(!narrow(nullptr, right));
  }
}

TEST(kernels_multiply_whole_numbers_exactly) {
  for (const auto& [name, set] : vector_sets()) {
    for (int seed = 0; seed < 40; ++seed) {
      const Case of(name, "seed", seed);
      check_exact_products(set, seed);
    }
  }
}

// Among the columns are a constant one, which makes the largest sums, and one with a lone outlier.
void check_rounded_products(const KernelSet& set, void (*plain_product)(const IntegerProduct&),
                            int seed) {
  Random random(seed);
  const Index rows = seed % 2 == 0 ? kIntegerRows : 1 + random.below(511);
  const Index cols = 4 + random.below(50);
  const Index width = set.floats.panel_width;
  Block<float> block(width, rows, cols);
  std::vector<float> turns(kIntegerRows), scales(cols), faint(cols);
  for (Index row = 0; row < rows; ++row) {
    for (Index col = 0; col < cols; ++col) {
      block.at(row, col) =
          static_cast<float>(col == 0   ? 3
                             : col == 1 ? 0
                                        : std::ldexp(random.next(), static_cast<int>(col) - 20));
    }
  }
  block.at(rows / 2, 2) = -1;
  // Two like spikes, which Winograd's product adds to each other.
  block.at(0, 3) = block.at(std::min<Index>(2, rows - 1), 3) = 1;
  for (Index p = 0; p < kIntegerRows; p += 2) {
    const double angle = 3 * random.next();
    turns[p] = static_cast<float>(std::cos(angle));
    turns[p + 1] = static_cast<float>(std::sin(angle));
  }
  Block<Word> words(width, kRoundedWords, cols);
  set.integers.round({block.panels(), rows, cols, turns.data(), scales.data(), faint.data(),
                      words.panels(), false});
  std::vector<double> steps(cols), lengths(cols);
  for (Index col = 0; col < cols; ++col) {
    steps[col] = 1.0 / scales[col];
    for (Index row = 0; row < rows; ++row)
      lengths[col] = std::hypot(lengths[col], block.at(row, col));
    const bool is_halved = set.integers.round == set.integers.round_for_triples;
    CHECK(col == 1 || steps[col] < lengths[col] / 31000 * (is_halved ? 2 : 1));
    CHECK(col > 1 || faint[col] == 0);
  }
  const std::vector<double> totals = scatter_of(set, words, words, rows, cols, 2, steps.data());
  KernelSet plain = set;
  plain.integers.product = plain_product;
  const std::vector<double> plainly = scatter_of(plain, words, words, rows, cols, 2, steps.data());
  for (Index i = 0; i < cols; ++i) {
    for (Index j = 0; j <= i; ++j) {
      CHECK(totals[i * cols + j] == plainly[i * cols + j]);
      double sum = 0;
      for (Index row = 0; row < rows; ++row) sum += 1.0 * block.at(row, i) * block.at(row, j);
      // Six deviations of the cells' errors, and the sums' own.
      const double allowed = 6 / std::sqrt(12.0) * (steps[i] * lengths[j] + steps[j] * lengths[i]) +
                             3e-7 * lengths[i] * lengths[j];
      CHECK_NEAR(totals[i * cols + j], sum, allowed);
    }
  }
}

TEST(kernels_round_to_16_bits_without_overflow) {
  for (const auto& [name, set] : vector_sets()) {
    for (int seed = 0; seed < 12; ++seed) {
      const Case of(name, "seed", seed);
      check_rounded_products(set, set.integers.product, seed);
      if (set.integers.product_by_triples != nullptr)
        check_rounded_products(with_rounded_triples(set), set.integers.product, seed);
    }
  }
}

}  // namespace
}  // namespace eigenpca::kernels
