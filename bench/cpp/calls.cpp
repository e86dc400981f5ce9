// Each kind of call from C++, beside the same written in Eigen for this processor and its cores.
// Prints a line for each: its name, and the two times in seconds.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <eigenpca/eigenpca.hpp>
#include <functional>
#include <thread>

namespace {

using Eigen::Index;
using Floats = eigenpca::RowMatrix<float>;
using Doubles = eigenpca::RowMatrix<double>;
// Returns a part of its result, so that the work cannot be left out.
using Call = std::function<double()>;

// The i-th variance falls as 1 / i, about a mean that is not 0.
template <class Rows>
Rows falling(Index n, Index d) {
  const Eigen::VectorXf deviations = Eigen::VectorXf::LinSpaced(d, 1, d).cwiseSqrt().cwiseInverse();
  Floats rows = Floats::Random(n, d) * deviations.asDiagonal();
  // A reflection mixes the columns.
  const Eigen::RowVectorXf normal = Eigen::RowVectorXf::Random(d).normalized();
  rows -= 2 * (rows * normal.transpose()).eval() * normal;
  return (rows.array() + 0.5F).template cast<typename Rows::Scalar>();
}

// The best of five turns each. Short calls are repeated for a fiftieth of a second.
void race(const char* name, const Call& ours, const Call& by_hand) {
  using Clock = std::chrono::steady_clock;
  std::array<double, 2> best{HUGE_VAL, HUGE_VAL};
  volatile double sink = 0;
  for (int turn = 0; turn < 10; ++turn) {
    double& own = best[turn % 2];
    const int repeats = 1 + static_cast<int>(0.02 / own);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const auto start = Clock::now();
    for (int i = 0; i < repeats; ++i) sink = sink + (turn % 2 == 0 ? ours() : by_hand());
    own = std::min(own, std::chrono::duration<double>(Clock::now() - start).count() / repeats);
  }
  std::printf("%s\t%g\t%g\n", name, best[0], best[1]);
}

// Eigen's rank update runs on one core and its general product on all, at twice the work. On two
// cores they take about as long.
template <class Rows>
Rows scatter_by_hand(const Rows& X) {
  const auto mean =
      (Eigen::RowVectorX<typename Rows::Scalar>::Ones(X.rows()) * X / X.rows()).eval();
  const Rows A = X.rowwise() - mean;
  return A.transpose() * A;
}

template <class Rows>
double decomposed_by_hand(const Rows& scatter) {
  return Eigen::SelfAdjointEigenSolver<Eigen::MatrixX<typename Rows::Scalar>>(scatter)
      .eigenvectors()(0, 0);
}

eigenpca::Options keeping(Index count) {
  eigenpca::Options options;
  options.n_components = count;
  return options;
}

template <class Rows>
void race_fit(const char* name, Index n, Index d, Index count) {
  const auto X = falling<Rows>(n, d);
  race(
      name, [&] { return eigenpca::fit(X, keeping(count)).total_variance(); },
      [&] { return decomposed_by_hand(scatter_by_hand(X)); });
}

void race_covariances() {
  const auto X = falling<Doubles>(30000, 400);
  race(
      "`covariance`: 30,000 x 400 double", [&] { return eigenpca::covariance(X)(0, 0); },
      [&] { return scatter_by_hand(X)(0, 0); });
  const Doubles C = scatter_by_hand(X);
  eigenpca::CovarianceOptions options;
  options.n_components = 20;
  race(
      "`fit_covariance`: 20 of 400",
      [&] { return eigenpca::fit_covariance(C, options).total_variance(); },
      [&] { return decomposed_by_hand(C); });
  const auto stream = [&] {
    eigenpca::Accumulator total;
    for (Index first = 0; first < X.rows(); first += 3000) total.update(X.middleRows(first, 3000));
    return total.fit(keeping(20)).total_variance();
  };
  race("`Accumulator`: those rows in 10 batches, k=20", stream, [&] {
    Doubles sum = Doubles::Zero(X.cols(), X.cols());
    for (Index first = 0; first < X.rows(); first += 3000)
      sum += scatter_by_hand<Doubles>(X.middleRows(first, 3000));
    return decomposed_by_hand(sum);
  });
}

void race_model() {
  const auto X = falling<Floats>(50000, 512);
  const eigenpca::Model model = eigenpca::fit(X, keeping(64));
  const Floats V = model.components().cast<float>();
  const Eigen::RowVectorXf mean = model.mean().cast<float>();
  const Eigen::RowVectorXf offset = mean * V.transpose();
  Floats Z;
  for (const auto& [name, rows] : {std::pair{"`project`: 1 row of 512 float to 64", 1},
                                   {"`project`: 16 rows of 512 float to 64", 16},
                                   {"`project`: 50,000 such rows", 50000}}) {
    const auto given = X.topRows(rows);
    Z.resize(rows, V.rows());
    race(
        name,
        [&] {
          model.project(given, Z);
          return Z(0, 0);
        },
        [&] {
          Z.noalias() = given * V.transpose();
          Z.rowwise() -= offset;
          return Z(0, 0);
        });
  }
  Floats back(X.rows(), X.cols());
  race(
      "`recover`: those rows",
      [&] {
        model.recover(Z, back);
        return back(0, 0);
      },
      [&] {
        back.noalias() = Z * V;
        back.rowwise() += mean;
        return back(0, 0);
      });
  const Eigen::VectorXf precisions = model.explained_variance().cwiseInverse().cast<float>();
  race(
      "`hotelling_t2`: those rows", [&] { return model.hotelling_t2(X)(0); },
      [&] {
        return Eigen::VectorXf(((X.rowwise() - mean) * V.transpose()).cwiseAbs2() * precisions)[0];
      });
  race(
      "`q_residual`: those rows", [&] { return model.q_residual(X)(0); },
      [&] {
        Floats residuals = X.rowwise() - mean;
        residuals.noalias() -= (residuals * V.transpose()).eval() * V;
        return residuals.rowwise().squaredNorm().eval()[0];
      });
}

}  // namespace

int main() {
  race_fit<Doubles>("`fit`: 150 x 4 double, k=2", 150, 4, 2);
  race_fit<Doubles>("`fit`: 2,000 x 60 double, k=10", 2000, 60, 10);
  race_fit<Doubles>("`fit`: all of 4,000 x 700 double", 4000, 700, 700);
  race_fit<Floats>("`fit`: 60,000 x 512 float, k=64", 60000, 512, 64);
  race_covariances();
  race_model();
}
