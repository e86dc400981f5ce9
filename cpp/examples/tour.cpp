// The rest of the interface, a few lines for each part.
#include <eigenpca/eigenpca.hpp>
#include <iostream>
#include <limits>
#include <vector>

int main() {
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(1000, 20);
  eigenpca::Options options;
  options.n_components = 5;

  // A buffer of your own, read where it lies.
  const std::vector<float> cells(X.data(), X.data() + X.size());
  const Eigen::Map<const Eigen::MatrixXf> mapped(cells.data(), X.rows(), X.cols());
  const eigenpca::Model model = eigenpca::fit(mapped, options);

  // Sparse rows are centred without being filled in.
  const Eigen::SparseMatrix<double, Eigen::RowMajor> S = X.cwiseMax(0).sparseView();
  const eigenpca::Model from_sparse = eigenpca::fit(S, options);

  // Batches give the same model as all rows at once.
  eigenpca::Accumulator total;
  for (Eigen::Index first = 0; first < X.rows(); first += 100) {
    total.update(X.middleRows(first, 100));
  }
  const eigenpca::Model streamed = total.fit(options);

  // Fewer components, without a refit.
  const eigenpca::Model two = model.truncate(2);
  const eigenpca::Model a_tenth = model.truncate(eigenpca::Selection{{}, 0.1});

  // A bad cell says where it is.
  Eigen::MatrixXd damaged = X;
  damaged(41, 7) = std::numeric_limits<double>::quiet_NaN();
  try {
    model.project(damaged);
  } catch (const eigenpca::NotFinite& error) {
    std::cout << "row " << error.row() << ", column " << error.column() << '\n';
  }

  for (const eigenpca::Model& each : {model, from_sparse, streamed, two, a_tenth}) {
    std::cout << each.explained_variance_ratio().transpose() << '\n';
  }
}
