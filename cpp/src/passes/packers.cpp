#include "passes/packers.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "input/reader.hpp"
#include "linalg/balance.hpp"
#include "passes/loud_columns.hpp"

namespace eigenpca {
namespace {

using kernels::kIntegerRows;
using kernels::Word;

// Blocks become words a band of this many columns at a time, which stays in the cache meanwhile.
constexpr Index kBand = kernels::kPanelMultiple;

template <class T>
kernels::Product<T> scatter_job(kernels::Panels<T> left_block, kernels::Panels<T> right_block,
                                Span rows, Span left, Span right, MatrixRef totals,
                                const kernels::Lookahead& ahead) {
  const Index width = kernels::panel_width<T>();
  const auto from = [&](kernels::Panels<T> block, Span cols) -> kernels::Panels<T> {
    return {block.data + cols.first / width * block.panel_stride + rows.first * width,
            block.panel_stride};
  };
  auto job =
      transposed_product(from(left_block, left), from(right_block, right), rows.count, totals);
  job.lower_only = left.first == right.first;
  job.ahead = ahead;
  return job;
}

template <class T>
class RealPacker final : public Packer {
 public:
  RealPacker(const Oriented& matrix, Index block_rows)
      : Packer(matrix.width()),
        reader_(matrix, block_rows, matrix.width()),
        cols_{0, matrix.width()},
        matrix_(matrix) {
    has_used_float64 = std::is_same_v<T, double>;
  }

  void pack(Span rows) override { pack(rows, tallier); }

  void pack(Span rows, Tallier& into) {
    RandomStream random = block_random(matrix_, rows);
    if (matrix_.extra_factors != nullptr) {
      gain_ = random_gain(random);
      reader_.set_gain(gain_);
    }
    block_ = reader_.read(rows, cols_);
    rows_ = rows.count;
    into.add(block_, rows.count, cols_, matrix_.transposed ? nullptr : reader_.root_weights(),
             gain_);
    // Rows' signs leave the scatter as it is. Random ones keep like rows from swelling the crosses.
    is_balanced_ = rows_ <= kBlockDepth && Balance<T>::pays(cols_.count / 2) &&
                   balance_.try_all(block_, rows_, cols_.count, random.bits());
  }

  void add_product(Span left, Span right, MatrixRef totals,
                   const kernels::Lookahead& ahead) const override {
    for (Index index = 0; index < ceil_div(rows_, kBlockDepth); ++index) {
      auto job = scatter_job(block_, block_, piece(index, kBlockDepth, rows_), left, right, totals,
                             index == 0 ? ahead : kernels::Lookahead{});
      job.gain = 1 / (gain_ * gain_);
      is_balanced_ ? run(job, balance_, left.first, balance_, right.first)
                   : kernels::active<T>().product(job);
    }
  }

 private:
  Reader<T> reader_;
  Span cols_;
  Oriented matrix_;
  double gain_ = 1;
  kernels::Panels<T> block_{};
  Balance<T> balance_;
  bool is_balanced_ = false;
  Index rows_ = 0;
};

// Whole numbers go four to a word while they are small enough, and else two. A block with other
// numbers is multiplied in float64, so nothing is lost if a sample misjudged the rows. Weights are
// whole too, and go into the left operand alone: sum (w y) y'.
class WholePacker final : public Packer {
 public:
  explicit WholePacker(const Oriented& matrix)
      : Packer(matrix.width()),
        matrix_(matrix),
        is_weighted_(matrix.rows.is_weighted() && !matrix.omits_weights),
        reader_({matrix.rows, matrix.centring, matrix.transposed, nullptr, true}, kIntegerRows,
                kBand),
        right_(kIntegerRows / 2, matrix.width()),
        weighted_left_(kIntegerRows / 2, is_weighted_ ? matrix.width() : 0) {}

  void pack(Span rows) override {
    rows_ = rows.count;
    if (is_weighted_) matrix_.rows.weights(rows, weights_.data());
    if (rows_per_word_ == 4 && !try_words(rows)) rows_per_word_ = 2;
    is_in_words_ = rows_per_word_ == 4 || try_words(rows);
    if (is_in_words_) {
      tallier.keep({0, matrix_.width()});
      return;
    }
    if (!doubles_) doubles_.emplace(matrix_, kIntegerRows);
    doubles_->pack(rows, tallier);
    has_used_float64 = true;
  }

  void add_product(Span left, Span right, MatrixRef totals,
                   const kernels::Lookahead& ahead) const override {
    if (!is_in_words_) return doubles_.value().add_product(left, right, totals, ahead);
    const Span depth{0, ceil_div(rows_, rows_per_word_)};
    const auto left_block = (is_weighted_ ? weighted_left_ : right_).at();
    kernels::active_set().integers.product(
        {scatter_job(left_block, right_.at(), depth, left, right, totals, ahead), rows_per_word_,
         nullptr, nullptr});
  }

 private:
  bool try_words(Span rows) {
    const auto narrow = kernels::active_set().integers.narrow;
    const double* weights = is_weighted_ ? weights_.data() : nullptr;
    for (Index index = 0; index < ceil_div(matrix_.width(), kBand); ++index) {
      const Span cols = piece(index, kBand, matrix_.width());
      const auto block = reader_.read_whole(rows, cols);
      if (!block) return false;
      tallier.measure(*block, rows.count, cols, weights, true);
      const auto fits = [&](const double* by, const Packed<Word>& words) {
        return narrow(
            {*block, rows.count, cols.count, by, rows_per_word_, words.at(0, cols.first)});
      };
      if (tallier.greatest_measured_squares(cols) > kernels::kGreatestSquares ||
          !fits(nullptr, right_) || (is_weighted_ && !fits(weights, weighted_left_))) {
        return false;
      }
    }
    return true;
  }

  Oriented matrix_;
  bool is_weighted_;
  Reader<float> reader_;
  Packed<Word> right_, weighted_left_;
  std::array<double, kIntegerRows> weights_{};
  Index rows_ = 0;
  int rows_per_word_ = 4;
  bool is_in_words_ = true;
  std::optional<RealPacker<double>> doubles_;
};

// Each pair of rows is turned by a random angle before it is rounded. That dithers it: the errors
// are then independent and uniform, even where the data take few values.
class RoundingPacker final : public Packer {
 public:
  explicit RoundingPacker(const Oriented& matrix)
      : Packer(matrix.width()),
        reader_(matrix, kIntegerRows, kBand),
        matrix_(matrix),
        words_(kernels::kRoundedWords, matrix.width()),
        scales_(matrix.width()),
        faint_(matrix.width()),
        steps_(matrix.width()) {
    const Vector zero = Vector::Zero(matrix.width());
    cell_variances = {zero, zero, zero};
  }

  void pack(Span rows) override {
    rows_ = rows.count;
    std::array<float, kIntegerRows> turns;
    RandomStream random = block_random(matrix_, rows);
    // Rows of few values lie on few circles, whose rounding has a bias that swings with the radius.
    const double gain = random_gain(random);
    reader_.set_gain(gain);
    for (Index p = 0; p < kIntegerRows; p += 2) {
      const double t = 2 * random.uniform() - 1;  // the tangent of half the angle
      turns[p] = static_cast<float>((1 - t * t) / (1 + t * t));
      turns[p + 1] = static_cast<float>(2 * t / (1 + t * t));
    }
    for (Index index = 0; index < ceil_div(words_.cols(), kBand); ++index) {
      const Span cols = piece(index, kBand, words_.cols());
      const auto block = reader_.read(rows, cols);
      tallier.add(block, rows.count, cols, matrix_.transposed ? nullptr : reader_.root_weights(),
                  gain);
      kernels::active_set().integers.round({block, rows.count, cols.count, turns.data(),
                                            &scales_[cols.first], &faint_[cols.first],
                                            words_.at(0, cols.first), false});
    }
    steps_ = (gain * scales_.cast<double>()).cwiseInverse();
    loud_.find(reader_, rows, turns.data(), words_, steps_);
    Vector variances = steps_.cwiseAbs2() / 12;
    loud_.reduce(variances);
    cell_variances.greatest = cell_variances.greatest.cwiseMax(variances);
    cell_variances.squares += variances.cwiseAbs2();
    cell_variances.faint += 12 * variances.cwiseProduct(faint_.cast<double>());
  }

  void add_product(Span left, Span right, MatrixRef totals,
                   const kernels::Lookahead& ahead) const override {
    kernels::active_set().integers.product(
        {scatter_job(words_.at(), words_.at(), {0, ceil_div(rows_, 2)}, left, right, totals, ahead),
         2, &steps_[left.first], &steps_[right.first]});
    loud_.add_product(left, right, totals);
  }

 private:
  Reader<float> reader_;
  Oriented matrix_;
  Packed<Word> words_;
  Eigen::VectorXf scales_, faint_;
  Vector steps_;
  LoudColumns loud_;
  Index rows_ = 0;
};

bool is_in_words(const Precision& precision) {
  return (precision == kInteger || precision == kInt16) && kernels::has_integer_kernels();
}

}  // namespace

RandomStream block_random(const Oriented& matrix, Span rows) {
  const double seed = matrix.extra_factors != nullptr ? (*matrix.extra_factors)[0] : 0;
  return RandomStream().stir(seed).stir(static_cast<double>(matrix.first_row + rows.first));
}

Index Packer::block_rows(const Precision& precision) {
  return is_in_words(precision) ? kIntegerRows : kBlockDepth;
}

// Without integer kernels only bytes are taken as whole numbers, and float32 holds a block's sums.
std::unique_ptr<Packer> Packer::make(const Oriented& matrix, const Precision& precision) {
  if (precision == kFloat64) return std::make_unique<RealPacker<double>>(matrix, kBlockDepth);
  if (!is_in_words(precision)) return std::make_unique<RealPacker<float>>(matrix, kBlockDepth);
  if (precision == kInteger) return std::make_unique<WholePacker>(matrix);
  return std::make_unique<RoundingPacker>(matrix);
}

}  // namespace eigenpca
