// Eigen's own types as arguments and results: the inline code of the public headers.
#include <type_traits>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

template <class Dense>
void check_fit_of(const Dense& X, bool is_read_in_place) {
  const Table cells = table(X.rows(), X.cols(), [&](Index i, Index j) { return X(i, j); });
  const Input input(X);
  if constexpr ((Dense::Flags & Eigen::DirectAccessBit) != 0) {
    CHECK(is_read_in_place && input.dense()->data == X.data());
  } else {
    CHECK(!is_read_in_place);
  }
  check_contract(fit(input), Reference(cells), input.type());
}

TEST(matrices_blocks_and_maps_are_read_where_they_lie) {
  const Table cells = measurements(31, 9);
  const Eigen::MatrixXd by_columns = cells;
  check_fit_of(by_columns, true);
  check_fit_of(by_columns.block(2, 1, 20, 5), true);
  check_fit_of(cells.bottomRightCorner(11, 4), true);
  check_fit_of(cells.transpose(), true);
  check_fit_of(cells.col(8), true);
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  check_fit_of(Eigen::Map<const Table, 0, Strides>(cells.data(), 15, 3, Strides(18, 2)), true);
  check_fit_of(Eigen::Map<const Eigen::ArrayXXd>(cells.data(), 9, 31), true);
}

TEST(expressions_are_evaluated_first) {
  const Table cells = measurements(31, 9);
  check_fit_of(cells.cast<float>(), false);
  check_fit_of(cells.array() > 60, false);
}

TEST(slices_and_index_lists_give_the_rows_that_they_select) {
  const Eigen::MatrixXd cells = measurements(31, 9);
  const auto check_fit = [](const auto& X) { check_contract(fit(X), Reference(Table(X))); };
  const auto every_column = Eigen::seqN(0, 9);
  check_fit(cells(Eigen::seq(0, 20, 2), every_column));
  check_fit(cells(Eigen::seq(20, 0, -3), Eigen::seq(1, 7, 2)));
  check_fit(cells(std::vector<int>{4, 1, 30, 7}, every_column));
  check_fit(cells.reshaped(93, 3));
  check_fit(cells.reshaped<Eigen::RowMajor>(93, 3));
  check_fit(cells.reverse());
}

TEST(a_vector_is_one_row_of_a_stream_from_the_first_on) {
  const Table cells = measurements(12, 5);
  Accumulator total;
  for (const auto& row : cells.rowwise()) total.update(Eigen::VectorXd(row));
  check_contract(total.fit(), Reference(cells));
}

TEST(scalar_types_map_to_their_number_types) {
  CHECK(type_of<bool>() == Type::boolean && type_of<signed char>() == Type::int8);
  CHECK(type_of<unsigned char>() == Type::uint8 && type_of<short>() == Type::int16);
  CHECK(type_of<unsigned>() == Type::uint32 && type_of<long long>() == Type::int64);
  CHECK(type_of<Eigen::half>() == Type::float16 && type_of<float>() == Type::float32);
}

TEST(sparse_matrices_may_have_either_order_and_spare_room) {
  const Table cells = mostly_zeros(40, 12, 0.25);
  const Reference reference(cells);
  Eigen::SparseMatrix<double, Eigen::RowMajor> by_rows(40, 12);
  by_rows.reserve(std::vector<int>(40, 12));
  for (Index at = 0; at < cells.size(); ++at) {
    if (cells(at) != 0) by_rows.insert(at / 12, at % 12) = cells(at);
  }
  CHECK(!by_rows.isCompressed());
  check_contract(fit(by_rows), reference);
  by_rows.makeCompressed();
  CHECK(Input(by_rows).sparse()->values == by_rows.valuePtr());
  const Model model = fit(by_rows);
  check_contract(model, reference);

  const Eigen::SparseMatrix<double> by_columns = by_rows;
  check_contract(fit(by_columns), reference);
  CHECK(model.project(by_columns) == model.project(by_rows));
}

TEST(weights_may_be_any_vector) {
  const Table X = measurements(4, 3);
  Options options;
  options.weights = Values{1, 2, 3, 4};
  const Reference reference(X, options);
  options.weights = Eigen::RowVector4i(1, 2, 3, 4);
  check_contract(fit(X, options), reference);
  const Stored column(table(4, 1, [](Index i, Index) { return i + 1.0; }), Type::uint8);
  options.weights = Weights(column.view());
  check_contract(fit(X, options), reference);
}

TEST(a_vector_gives_a_vector_of_its_own_kind) {
  const Table X = measurements(20, 5);
  const Model model = fit(X, keeping(2));
  const Table Z = model.project(X);
  const auto row = model.project(X.row(3));
  const auto column = model.project(X.row(3).transpose());
  const auto back = model.recover(column);
  static_assert(std::is_same_v<decltype(row), const Eigen::RowVectorXd>);
  static_assert(std::is_same_v<decltype(column), const Eigen::VectorXd>);
  static_assert(std::is_same_v<decltype(back), const Eigen::VectorXd>);
  static_assert(std::is_same_v<decltype(model.project(Eigen::MatrixXf())), RowMatrix<float>>);
  static_assert(std::is_same_v<decltype(model.recover(Eigen::MatrixXi())), RowMatrix<double>>);
  CHECK(row.size() == 2 && column.size() == 2 && back.size() == 5);
  CHECK_NEAR(row[1], Z(3, 1), 1e-12);
  CHECK_NEAR(column[1], Z(3, 1), 1e-12);
  CHECK_NEAR(back[4], model.recover(Z)(3, 4), 1e-12);
  CHECK_NEAR(model.q_residual(X.row(3).transpose())[0], model.q_residual(X)[3], 1e-10);
}

TEST(a_column_is_many_samples_where_a_sample_has_one_entry) {
  const Eigen::Vector3d x(1, 2, 6);
  const Eigen::VectorXd z = fit(x).project(x);
  CHECK(z.size() == 3);
  CHECK_NEAR(z[2], 3, 1e-14);
}

TEST(results_may_go_into_a_block_and_leave_the_rest_alone) {
  const Table X = measurements(20, 5);
  const Model model = fit(X, keeping(2));
  const Table Z = model.project(X);
  Eigen::MatrixXf canvas = Eigen::MatrixXf::Zero(23, 4);
  model.project(X, canvas.block(1, 1, 20, 2));
  for (Index i = 0; i < 23; ++i) {
    for (Index j = 0; j < 4; ++j) {
      const bool inside = i >= 1 && i <= 20 && j >= 1 && j <= 2;
      CHECK_NEAR(canvas(i, j), inside ? Z(i - 1, j - 1) : 0, inside ? 1e-5 : 0);
    }
  }
}

}  // namespace
}  // namespace eigenpca::test
