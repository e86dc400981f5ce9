// Fits rows that lie near a space of three dimensions, then projects and recovers them.
#include <eigenpca/eigenpca.hpp>
#include <iostream>

int main() {
  using Eigen::MatrixXd;
  const MatrixXd X =
      MatrixXd::Random(1000, 3) * MatrixXd::Random(3, 50) + 0.01 * MatrixXd::Random(1000, 50);

  eigenpca::Options options;
  options.variance = 0.99;  // or options.n_components = 3;
  const eigenpca::Model model = eigenpca::fit(X, options);
  const auto Z = model.project(X);         // 1000 x 3
  const auto X_approx = model.recover(Z);  // 1000 x 50

  const double error = (X - X_approx).norm() / X.norm();
  std::cout << model.n_components() << " components, relative error " << error << '\n';
  return model.n_components() == 3 && error < 0.02 ? 0 : 1;
}
