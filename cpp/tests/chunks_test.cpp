// Rows that are read a chunk at a time take every route that an array takes.
#include <cmath>
#include <stdexcept>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

struct Cut {
  bool by_columns = false;
  bool is_sparse = false;
  Type type = Type::float64;
  bool as_bytes = false;  // whether passes and results cross as they would to another process
};

// In chunks of uneven sizes, one of them empty.
Model fit_in_chunks(const Table& X, const Cut& cut, const Options& options) {
  const Index length = cut.by_columns ? X.cols() : X.rows();
  Chunking chunking{X.rows(),       X.cols(),
                    cut.type,       {},
                    cut.by_columns, {0, 1, length / 3, length / 3, length - 2, length},
                    0.25,           {}};
  if (cut.is_sparse) chunking.entries = static_cast<double>((X.array() != 0).count());
  const auto run = [&](const Pass& given) {
    const Pass pass = cut.as_bytes ? Pass::from_bytes(given.to_bytes()) : given;
    Partial total;
    for (const Index chunk : pass.chunks()) {
      const Index first = chunking.edges[chunk];
      const Index count = chunking.edges[chunk + 1] - first;
      const Table cells =
          cut.by_columns ? Table(X.middleCols(first, count)) : Table(X.middleRows(first, count));
      total.add(cut.is_sparse ? pass.apply(chunk, Compressed(cells, cut.type).view())
                              : pass.apply(chunk, Stored(cells, cut.type).view()));
      if (cut.as_bytes) total = Partial::from_bytes(total.to_bytes());
    }
    return total;
  };
  return fit(chunking, run, options);
}

TEST(chunks_keep_the_contract_on_every_route_however_they_are_cut) {
  int variant = 0;
  for (const auto& [n, d] : {std::pair{120, 14}, {14, 120}}) {
    for (const Type type : {Type::float64, Type::float32, Type::uint8}) {
      const Table X = Stored(mostly_zeros(n, d, 0.3), type).values();
      for (const Solver solver : kSolvers) {
        for (const int form : {0, 1, 2, 3}) {
          const Cut cut{form % 2 == 1, form >= 2, type, ++variant % 3 == 0};
          const Case of(n, "x", d, type, solver, "form", form, "variant", variant);
          Options options = keeping(4, solver);
          options.scale = variant % 5 == 0;
          options.center = variant % 7 != 0;
          if (variant % 3 == 1) options.weights = whole_weights(n);
          const Model model = fit_in_chunks(X, cut, options);
          check_contract(model, Reference(X, options), type);
          if (cut.by_columns != (d > n)) CHECK(model.report().solver == Solver::krylov);
        }
      }
    }
  }
}

TEST(chunks_give_values_of_any_size) {
  const Values values = falling(10, 1e-11);
  for (const auto& [n, d] : {std::pair{90, 12}, {12, 90}}) {
    const Table X = planted(n, d, values);
    for (const bool by_columns : {false, true}) {
      const Case of(n, "x", d, by_columns);
      check_contract(fit_in_chunks(X, {by_columns}, keeping(10)), Reference(X));
    }
  }
}

TEST(a_bad_cell_in_a_chunk_is_named_in_the_whole_and_an_empty_column_is_left_out) {
  Table X = measurements(40, 9);
  const Table known = (Table(40, 7) << X.middleCols(1, 3), X.rightCols(4)).finished();
  X.col(0).setConstant(NAN);
  X.col(4).setConstant(NAN);
  for (const bool by_columns : {false, true}) {
    const Model model = fit_in_chunks(X, {by_columns}, keeping(3));
    CHECK(model.feature_weights().sum() == 7);
    CHECK(model.singular_values().isApprox(fit(known, keeping(3)).singular_values(), 1e-9));
    Table holed = X;
    holed(30, 5) = holed(31, 1) = NAN;
    CHECK_THROWS(NotFinite, "X[30, 5] is NaN", fit_in_chunks(holed, {by_columns}, keeping(3)));
    holed = X;
    holed(39, 4) = 1;
    CHECK_THROWS(NotFinite, "X[0, 4] is NaN", fit_in_chunks(holed, {by_columns}, keeping(3)));
  }
}

TEST(a_pass_that_is_run_wrongly_is_refused) {
  const Table X = measurements(20, 3);
  const Chunking chunking{20, 3, Type::float64, {}, false, {0, 10, 20}, 0.25, {}};
  CHECK_THROWS(std::invalid_argument, "once to each",
               fit(chunking, [&](const Pass& pass) { return pass.apply(0, X.topRows(10)); }));
  CHECK_THROWS(std::invalid_argument, "should be dense and 10 x 3",
               fit(chunking, [&](const Pass& pass) { return pass.apply(0, X); }));
  CHECK_THROWS(std::invalid_argument, "damaged", Pass::from_bytes("not a pass"));
  Chunking short_of_the_end = chunking;
  short_of_the_end.edges.pop_back();
  CHECK_THROWS(std::invalid_argument, "edges", fit(short_of_the_end, {}));
}

}  // namespace
}  // namespace eigenpca::test
