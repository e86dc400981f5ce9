// The passes over the rows: each way of cutting them, long sums, and a source that is not in
// memory.
#include "parts.hpp"
#include "passes/probe.hpp"
#include "passes/products.hpp"
#include "solvers/solve.hpp"

namespace eigenpca::test {
namespace {

// Gives each window memory of its own, as a source that reads a file would.
class Copying : public Source {
 public:
  Copying(const Table& cells, bool is_sparse) : cells_(cells), is_sparse_(is_sparse) {}

  Shape shape() const override { return {cells_.rows(), cells_.cols(), Type::float64, is_sparse_}; }

  Window window(Span rows, Span cols) const override {
    if (is_sparse_) {
      const auto copy = std::make_shared<Compressed>(cells_.middleRows(rows.first, rows.count));
      return {copy->view(), 0, copy};
    }
    const auto copy =
        std::make_shared<Table>(cells_.block(rows.first, cols.first, rows.count, cols.count));
    return {*copy, cols.first, copy};
  }

  Index entries_before(Index row) const override {
    return (cells_.topRows(row).array() != 0).count();
  }
  kernels::Lookahead locate(Span /*rows*/, Span /*cols*/) const override { return {}; }

 private:
  const Table& cells_;
  bool is_sparse_;
};

TEST(every_route_reads_a_source_only_through_its_windows) {
  const LowThresholds low;
  for (const auto& [n, d] : {std::pair{300, 20}, {20, 420}}) {
    const Table X = mostly_zeros(n, d, 0.3);
    const Reference reference(X);
    for (const bool is_sparse : {false, true}) {
      for (const Solver solver : kSolvers) {
        const Case of(n, "x", d, is_sparse ? "sparse" : "dense", solver);
        const Copying source(X, is_sparse);
        Team team(2);
        const Rows rows(source, {}, team);
        const Job job = job_for(rows, 3);
        check_contract(model_of(job, solve(job, solver, team)), reference);
      }
    }
  }
}

TEST(threads_that_share_their_totals_form_the_same_scatter) {
  const LowThresholds low;
  const Stored X(measurements(2100, 210), Type::float64);
  Options options;
  options.threads = 3;
  const Eigen::MatrixXd expected = covariance(X.view(), options);
  tuning.private_bytes = 0;
  tuning.blocks_per_carry = 2;
  for (const Index widest : {0, 1000}) {
    tuning.widest_cached_totals = widest;
    CHECK(covariance(X.view(), options).isApprox(expected, 1e-14));
  }
}

// The diagonal's sums are exact here, and so tell nothing of the error beside them.
TEST(a_long_sum_of_equal_products_does_not_drift) {
  const Index n = 1 << 20;
  for (const double cell : {std::sqrt(2.0), 0.1, 1.0 / 3}) {
    const Case of("cell", cell);
    Eigen::SparseMatrix<double, Eigen::RowMajor> sparse(n, 64);
    sparse.reserve(2 * n);
    for (Index i = 0; i < n; ++i) {
      sparse.startVec(i);
      sparse.insertBack(i, 0) = 1;
      sparse.insertBack(i, 1) = cell;
    }
    sparse.finalize();
    const Table dense = Eigen::RowVector2d(1, cell).replicate(n, 1);
    Options options;
    options.center = false;
    options.ddof = 0;
    options.threads = 1;
    CHECK_NEAR(covariance(sparse, options)(1, 0), cell, 100 * kRoundoff<double> * cell);
    CHECK_NEAR(covariance(dense, options)(1, 0), cell, 100 * kRoundoff<double> * cell);
  }
}

TEST(the_probe_pass_is_the_product_with_the_scatter) {
  const LowThresholds low;
  for (const auto& [n, d] : {std::pair{203, 37}, {11, 430}}) {
    for (const Type type : {Type::float32, Type::float64, Type::int16}) {
      const Table cells = 100 * mostly_zeros(n, d, 0.4);
      const Stored by_rows(cells, type), by_columns(cells, type, Layout::columns);
      const Compressed sparse(cells, type);
      Options options;
      options.scale = true;
      options.weights = whole_weights(n);
      const Reference reference(by_rows.values(), options, {0});
      const Matrix probes = noise(kProbes, d);
      const Matrix expected = probes * reference.A.transpose() * reference.A;
      for (const Input& X :
           {Input(by_rows.view()), Input(by_columns.view()), Input(sparse.view())}) {
        const Case of(n, "x", d, type, X.sparse() != nullptr ? "sparse" : "dense");
        Team team(3);
        const Rows rows(X, options.weights, team);
        const ScaledMatrix A = ScaledMatrix::by_moments_pass(
            rows, job_for(rows, 1, true).standardisation, nullptr, team);
        const double squared_unit = std::pow(A.scaling().unit, 2);
        CHECK((squared_unit * probe_rows(rows, A.scaling().centring, probes, team))
                  .isApprox(expected, 1e-12));
        if (can_probe_coarsely(rows, A.scaling().centring)) {
          const Matrix twice = probes.replicate(2, 1);
          CHECK((squared_unit * probe_coarsely(rows, A.scaling().centring, twice, team))
                    .isApprox(expected.replicate(2, 1), 1e-6));
        }
        CHECK((squared_unit * scatter_product(rows, A.scaling().centring, probes, team))
                  .isApprox(expected, 1e-12));
      }
    }
  }
}

TEST(rows_are_projected_alike_whether_or_not_they_are_packed) {
  const LowThresholds low;
  for (const bool scale : {false, true}) {
    for (const Index n : {2, 7, 500}) {
      const Case of("scale", scale, "rows", n);
      Options options = keeping(21);
      options.scale = options.whiten = scale;
      const Table X = 1e4 + measurements(500, 130).array();
      const Model model = fit(X, options);
      const RowMatrix<float> floats = X.topRows(n).cast<float>();
      const Table doubles = floats.cast<double>();
      tuning.most_thin_components = tuning.most_thin_rows = 0;
      const Table expected = model.project(doubles);
      CHECK(model.project(floats).cast<double>().isApprox(expected, 1e-6));
      tuning.most_thin_rows = n;
      CHECK(model.project(doubles).isApprox(expected, 1e-14));
      CHECK(model.project(floats).cast<double>().isApprox(expected, 1e-6));
    }
  }
}

TEST(a_few_rows_are_mapped_alike_on_any_number_of_threads) {
  const LowThresholds low;
  for (const auto& [d, count] : {std::pair{37, 5}, {2100, 19}, {30'000, 19}}) {
    const Table X = measurements(20, d);
    const Model model = fit(X, keeping(count));
    const auto check_in = [&, d = d, count = count](auto zero, double rtol) {
      using Cells = RowMatrix<decltype(zero)>;
      for (Index n = 1; n <= 9; ++n) {
        const Case of("d", d, "rows", n, "rtol", rtol);
        const Cells given = X.topRows(n).cast<decltype(zero)>();
        const Table scores = (given.template cast<double>().rowwise() - model.mean().transpose()) *
                             model.components().transpose();
        const Table rows = (scores * model.components()).rowwise() + model.mean().transpose();
        Cells Z(n, count), Z_shared(n, count), back(n, d), back_shared(n, d);
        model.project(given, Z, 1);
        model.project(given, Z_shared, 3);
        model.recover(Z, back, 1);
        model.recover(Z, back_shared, 3);
        CHECK(Z.template cast<double>().isApprox(scores, rtol));
        CHECK(back.template cast<double>().isApprox(rows, rtol));
        CHECK(!kernels::active_set().has_fixed_sums || (Z == Z_shared && back == back_shared));
      }
    };
    check_in(0.0F, 1e-6);
    check_in(0.0, 1e-13);
  }
}

TEST(rows_that_are_mapped_and_measured_in_bands_give_the_same) {
  const LowThresholds low;
  const Table X = measurements(150, 250);
  const Model model = fit(X.topRows(40), keeping(5));
  const auto results = [&] {
    return std::vector<Table>{model.project(X),         model.q_residual(X),
                              model.hotelling_t2(X),    model.cos2(X),
                              model.q_contributions(X), model.t2_contributions(X)};
  };
  const std::vector<Table> expected = results();
  tuning.band_cols = kernels::kPanelMultiple;
  const std::vector<Table> found = results();
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(found[i].isApprox(expected[i], 1e-12));
}

}  // namespace
}  // namespace eigenpca::test
