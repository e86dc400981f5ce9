// fit(), covariance() and fit_covariance() on small matrices, over all that a caller can vary.
#include <cmath>
#include <cstdlib>
#include <utility>

#include "harness.hpp"
#include "reference.hpp"

namespace eigenpca::test {
namespace {

using Shape = std::pair<Index, Index>;

TEST(four_points_have_the_axes_worked_out_by_hand) {
  Eigen::Matrix<double, 4, 2> X;
  X << 16, 28, 4, 12, 14, 17, 6, 23;  // (10, 20) plus or minus 2 (3, 4), and plus or minus (4, -3)
  const Model model = fit(X);
  CHECK_NEAR(model.mean()[0], 10, 1e-14);
  CHECK_NEAR(model.mean()[1], 20, 1e-14);
  CHECK_NEAR(model.components()(0, 0), 0.6, 1e-14);
  CHECK_NEAR(model.components()(0, 1), 0.8, 1e-14);
  CHECK_NEAR(model.components()(1, 0), 0.8, 1e-14);
  CHECK_NEAR(model.components()(1, 1), -0.6, 1e-14);
  CHECK_NEAR(model.explained_variance()[0], 200.0 / 3, 1e-12);
  CHECK_NEAR(model.explained_variance_ratio()[1], 0.2, 1e-14);
  CHECK(model.n_samples() == 4 && model.total_weight() == 4.0 && model.center() && !model.whiten());
  const char* forced = std::getenv("EIGENPCA_KERNELS");
  CHECK(forced == nullptr || model.report().kernels == forced);
}

TEST(every_solver_keeps_the_contract_on_every_shape) {
  for (const auto& [n, d] : {Shape{2, 1},
                             {2, 2},
                             {9, 1},
                             {2, 9},
                             {12, 12},
                             {13, 13},
                             {150, 4},
                             {257, 25},
                             {513, 17},
                             {70, 49},
                             {23, 101},
                             {7, 530}}) {
    for (const Type type : {Type::float32, Type::float64}) {
      const Stored X(measurements(n, d), type);
      const Reference reference(X.values());
      for (const Solver solver : kSolvers) {
        for (const Index k : {Index{1}, (std::min(n, d) + 3) / 4, std::min(n, d)}) {
          const Case of(n, "x", d, type, solver, "k", k);
          const Model model = fit(X.view(), keeping(k, solver));
          CHECK(model.n_components() == k);
          check_contract(model, reference, type);
        }
      }
    }
  }
}

}  // namespace
}  // namespace eigenpca::test
